import { setTimeout as sleep } from "node:timers/promises";
import { Batches, type Store } from "#bus";
import { sessionAccount } from "#rules";
import type { Accounts } from "./accounts.ts";
import { KnownSessions } from "./known-sessions.ts";

const LATEST = "latest";
const LEASE_MS = 100;
/** For timers that fire early, and clocks that run at different speeds. */
const MARGIN_MS = 10;

/**
 * Which sessions have read a secret. Every mark also rewrites one key, so a single read of that key shows that the
 * sessions known to be unmarked still are. A replica relies on such a read for a short lease, and a mark waits out every
 * lease before the secret may be read. So no answer misses a mark that matters.
 */
export class SecretMarks {
  readonly #accounts: Accounts;
  readonly #latest: Store<number>;
  readonly #checks = new Batches<void>(() => this.#check(), { mostSize: Number.POSITIVE_INFINITY });
  #unmarked = new KnownSessions();
  #revision = 0;
  #leaseEnd = 0;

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
    await sleep(LEASE_MS + MARGIN_MS);
  }

  async isMarked(agent: string, session: string | undefined, now: number): Promise<boolean> {
    if (this.#unmarked.has(agent, session) && performance.now() >= this.#leaseEnd) await this.#checks.add();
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
    const askedAt = performance.now();
    const { revision } = await this.#latest.entry(LATEST);
    // NATS answers for a missing key with an error and an advisory, which cost more than the read.
    if (revision === 0) await this.#latest.swap(LATEST, 0, 0);
    if (revision !== this.#revision) this.#unmarked = new KnownSessions();
    this.#revision = revision;
    this.#leaseEnd = askedAt + LEASE_MS;
  }
}
