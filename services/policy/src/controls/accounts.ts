import { accountKey, type Store } from "#bus";
import { type Account, newAccount, UNNAMED_SESSION_IDLE_MS } from "#rules";

/** Pure, since it runs again after a race. It returns the account that it was given when it changes nothing. */
type Change<Outcome extends { account: Account }> = (account: Account, isNew: boolean) => Outcome;

interface Turn {
  apply(account: Account, isNew: boolean): Account;
  done(): void;
  fail(error: unknown): void;
}

/** Changes accounts atomically. Changes to one account that wait together are written together, so a busy one keeps up. */
export class Accounts {
  readonly #store: Store<Account>;
  readonly #waiting = new Map<string, Turn[]>();

  constructor(store: Store<Account>) {
    this.#store = store;
  }

  change<Outcome extends { account: Account }>(name: string[], change: Change<Outcome>): Promise<Outcome> {
    const key = accountKey(name);
    return new Promise((resolve, fail) => {
      let outcome: Outcome;
      const apply: Turn["apply"] = (account, isNew) => {
        outcome = change(account, isNew);
        return outcome.account;
      };
      const turn: Turn = { apply, done: () => resolve(outcome), fail };
      const waiting = this.#waiting.get(key);
      if (waiting) waiting.push(turn);
      else void this.#drain(key, [turn], name[0] === "session" && name.at(-1) === "");
    });
  }

  async edit(name: string[], edit: (account: Account, isNew: boolean) => Account): Promise<Account> {
    return (await this.change(name, (account, isNew) => ({ account: edit(account, isNew) }))).account;
  }

  async #drain(key: string, waiting: Turn[], lapses: boolean): Promise<void> {
    this.#waiting.set(key, waiting);
    while (waiting.length > 0) {
      const turns = waiting.splice(0);
      try {
        await this.#store.update(key, (stored) => applyAll(turns, stored, lapses));
        for (const turn of turns) turn.done();
      } catch (error) {
        for (const turn of turns) turn.fail(error);
      }
    }
    this.#waiting.delete(key);
  }
}

function applyAll(turns: Turn[], stored: Account | undefined, lapses: boolean): Account | undefined {
  const now = Date.now();
  const live = stored && !(lapses && now - stored.activeAt > UNNAMED_SESSION_IDLE_MS) ? stored : undefined;
  const start = live ?? newAccount(now);
  const end = turns.reduce((account, turn) => turn.apply(account, !live && account === start), start);
  return end === start ? undefined : end;
}
