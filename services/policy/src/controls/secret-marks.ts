import { Batches, type Store } from "#bus";
import { sessionAccount } from "#rules";
import type { Accounts } from "./accounts.ts";
import { KnownSessions } from "./known-sessions.ts";

const LATEST = "latest";

/**
 * Which sessions have read a secret. Every mark also rewrites one key, so a single read of that key shows, for all
 * who wait for it, that the sessions known to be unmarked still are. No answer rests on a copy that could lag.
 */
export class SecretMarks {
  readonly #accounts: Accounts;
  readonly #latest: Store<number>;
  readonly #checks = new Batches<void>(() => this.#check(), { mostSize: Number.POSITIVE_INFINITY });
  #unmarked = new KnownSessions();
  #revision = 0;

  constructor(accounts: Accounts, latest: Store<number>) {
    this.#accounts = accounts;
    this.#latest = latest;
  }

  async mark(agent: string, session?: string): Promise<void> {
    const activeAt = Date.now();
    await this.#accounts.edit(sessionAccount(agent, session), (account) => ({
      ...account,
      secretRead: true,
      activeAt,
    }));
    await this.#latest.put(LATEST, activeAt);
  }

  async isMarked(agent: string, session: string | undefined, now: number): Promise<boolean> {
    if (this.#unmarked.has(agent, session)) await this.#checks.add();
    // Taken before the read below, so that a mark made during it is not covered up.
    const unmarked = this.#unmarked;
    if (unmarked.has(agent, session)) return false;
    // A session with no id that keeps sending does not lapse, and so does not lose its mark.
    const { secretRead = false } = await this.#accounts.edit(sessionAccount(agent, session), (account) =>
      account.secretRead && !session ? { ...account, activeAt: now } : account,
    );
    if (!secretRead) unmarked.add(agent, session);
    return secretRead;
  }

  async #check(): Promise<void> {
    const { revision } = await this.#latest.entry(LATEST);
    // NATS answers for a missing key with an error and an advisory, which cost more than the read.
    if (revision === 0) await this.#latest.swap(LATEST, 0, 0);
    if (revision !== this.#revision) this.#unmarked = new KnownSessions();
    this.#revision = revision;
  }
}
