import { accountKey, type Store } from "#bus";
import { type Account, newAccount, sessionAccount, UNNAMED_SESSION_IDLE_MS } from "#rules";
import { SharedValues } from "./shared-values.ts";

const MOST_MET = 100_000;

/** What limits remember of sessions, agents and groups. An account is stored once something changes it. */
export class Accounts {
  readonly #values: SharedValues<Account>;
  /** Sessions whose start this replica has stored or found. Forgetting one only costs a read. */
  readonly #met = new Set<string>();

  constructor(store: Store<Account>) {
    this.#values = new SharedValues(store);
  }

  change<Outcome>(name: string[], change: (account: Account, isNew: boolean) => [Account, Outcome]): Promise<Outcome> {
    const isUnnamedSession = name[0] === "session" && name.at(-1) === "";
    return this.#values.change(accountKey(name), (stored) => {
      const now = Date.now();
      const hasLapsed = stored && isUnnamedSession && now - stored.activeAt > UNNAMED_SESSION_IDLE_MS;
      const account = stored && !hasLapsed ? stored : newAccount(now);
      const [changed, outcome] = change(account, account !== stored);
      return [changed === account ? stored : changed, outcome];
    });
  }

  edit(name: string[], edit: (account: Account, isNew: boolean) => Account): Promise<Account> {
    return this.change(name, (account, isNew) => {
      const edited = edit(account, isNew);
      return [edited, edited];
    });
  }

  /** Notes when a session began, unless that is known. */
  async meet(agent: string, session: string | undefined, startedAt: number): Promise<void> {
    const name = sessionAccount(agent, session);
    if (this.#met.has(accountKey(name))) return;
    await this.edit(name, (account, isNew) => (isNew ? { ...account, startedAt } : account));
    if (this.#met.size >= MOST_MET) this.#met.clear();
    this.#met.add(accountKey(name));
  }
}
