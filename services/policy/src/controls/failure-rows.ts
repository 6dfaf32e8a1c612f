import { type Bus, failuresTopic } from "#bus";
import { type Failure, forgetFailure, noteFailure, sessionAccount } from "#rules";
import type { Accounts } from "./accounts.ts";
import { KnownSessions } from "./known-sessions.ts";

/**
 * Each session's row of equal failures. Most have none, and ending it then costs no read. A replica that misses the
 * news of a failure can only leave a row standing, which pauses a session early and allows nothing.
 */
export class FailureRows {
  readonly #bus: Bus;
  readonly #accounts: Accounts;
  readonly #without = new KnownSessions();

  constructor(bus: Bus, accounts: Accounts) {
    this.#bus = bus;
    this.#accounts = accounts;
    bus.listen(failuresTopic, ({ agent, session }) => this.#without.delete(agent, session));
    bus.onReconnect(() => this.#without.clear());
  }

  /** Returns the row's length. */
  async extend(agent: string, session: string, latest: Failure): Promise<number> {
    const { failure } = await this.#accounts.edit(sessionAccount(agent, session), (account) =>
      noteFailure(account, latest, Date.now()),
    );
    this.#without.delete(agent, session);
    this.#bus.broadcast(failuresTopic, { agent, session });
    return failure?.tickets.length ?? 0;
  }

  /** Ends the row, unless it is one of the action with the digest `spared`. */
  async end(agent: string, session = "", spared?: string): Promise<void> {
    if (this.#without.has(agent, session)) return;
    // Added before the read, so that news which comes during it is not overwritten.
    this.#without.add(agent, session);
    let stands = true;
    try {
      const { failure } = await this.#accounts.edit(sessionAccount(agent, session), (account) =>
        spared && account.failure?.fingerprint.startsWith(spared) ? account : forgetFailure(account),
      );
      stands = failure !== undefined;
    } finally {
      if (stands) this.#without.delete(agent, session);
    }
  }
}
