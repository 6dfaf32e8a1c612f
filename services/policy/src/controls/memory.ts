import { accountsBucket, type Bus, type LivePolicy, Mirror, Stops, stopHalt, tightenedBucket } from "#bus";
import type { Stop, StopTarget } from "#protocol";
import { isOutbound, type Question, sessionAccount } from "#rules";
import { Accounts } from "./accounts.ts";

const MOST_SESSIONS_KEPT = 100_000;

type Recalled = Pick<Question, "halt" | "secretRead" | "tightened">;

/** What the fleet remembers about agents. An ordinary local action is decided without a round trip to it. */
export class Memory {
  readonly accounts: Accounts;
  readonly stops: Stops;
  readonly #bus: Bus;
  readonly #policy: LivePolicy;
  readonly #tightened: Mirror<number>;
  readonly #listeners: ((target: StopTarget) => void)[];
  readonly #knownSessions = new Set<string>();

  private constructor(bus: Bus, policy: LivePolicy, parts: Parts) {
    this.#bus = bus;
    this.#policy = policy;
    this.accounts = parts.accounts;
    this.stops = parts.stops;
    this.#tightened = parts.tightened;
    this.#listeners = parts.listeners;
  }

  static async open(bus: Bus, policy: LivePolicy): Promise<Memory> {
    const listeners: Parts["listeners"] = [];
    const stops = await Stops.open(bus, (target) => {
      for (const listener of listeners) listener(target);
    });
    const accounts = new Accounts(await bus.store(accountsBucket));
    return new Memory(bus, policy, {
      accounts,
      stops,
      listeners,
      tightened: await Mirror.shared(bus, tightenedBucket),
    });
  }

  whenStopsChange(listener: (target: StopTarget) => void): void {
    this.#listeners.push(listener);
  }

  /** A stop on a session also covers the sessions that its agent starts afterwards, or a new id would escape it. */
  async stopOn(agent: string, session = "", kinds: Stop["kind"][] = ["stop", "pause"]): Promise<Stop | undefined> {
    const stops = this.stops.concerning(this.#policy.current, agent).filter(({ kind }) => kinds.includes(kind));
    const direct = stops.find((stop) => stop.session === undefined || stop.session === session);
    if (direct || stops.length === 0) return direct;
    const { account, isNew } = await this.accounts.change(sessionAccount(agent, session), (account, isNew) => ({
      account,
      isNew,
    }));
    return stops.find(({ since }) => isNew || account.startedAt >= Date.parse(since));
  }

  async recall({ agent, proposal, effects, measured = [], now }: Question): Promise<Recalled> {
    const stop = await this.stopOn(agent, proposal.session);
    if (stop) return { halt: stopHalt(stop) };
    const recalled: Recalled = (this.#tightened.get(agent) ?? 0) > now.getTime() ? { tightened: true } : {};
    if (!effects.some(isOutbound) && !measured.some(isOutbound)) return recalled;
    // A session with no id that keeps sending does not lapse, and so does not lose its mark.
    const { secretRead } = await this.accounts.edit(sessionAccount(agent, proposal.session), (account) =>
      account.secretRead && !proposal.session ? { ...account, activeAt: now.getTime() } : account,
    );
    return secretRead ? { ...recalled, secretRead } : recalled;
  }

  /** Notes when a session began. Only a later stop needs that, so no decision waits for it. */
  meet(agent: string, session = ""): void {
    const key = `${agent} ${session}`;
    if (this.#knownSessions.has(key)) return;
    if (this.#knownSessions.size >= MOST_SESSIONS_KEPT) this.#knownSessions.clear();
    this.#knownSessions.add(key);
    const stored = this.accounts.edit(sessionAccount(agent, session), (account, isNew) =>
      isNew ? { ...account } : account,
    );
    this.#bus.lifetime.track(stored);
  }
}

interface Parts {
  accounts: Accounts;
  stops: Stops;
  tightened: Mirror<number>;
  listeners: ((target: StopTarget) => void)[];
}
