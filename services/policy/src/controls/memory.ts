import {
  accountsBucket,
  type Bus,
  type LivePolicy,
  Mirror,
  Stops,
  secretMarksBucket,
  stopHalt,
  tightenedBucket,
} from "#bus";
import { redact } from "#effects";
import { isLocalHost, LOCAL_AGENT, type Stop, type StopTarget } from "#protocol";
import { isOutbound, type Question, sessionAccount } from "#rules";
import { Accounts } from "./accounts.ts";
import { FailureRows } from "./failure-rows.ts";
import { KnownSessions } from "./known-sessions.ts";
import { SecretMarks } from "./secret-marks.ts";

type Recalled = Pick<Question, "halt" | "secretRead" | "tightened">;

interface Origin {
  agent: string;
  session?: string;
  workspace?: string;
}

/** A pause in one workspace leaves the others alone. Its own session does not escape it by naming a folder inside. */
function reaches(stop: Stop, { session = "", workspace }: Origin): boolean {
  if (stop.workspace === undefined || workspace === undefined) return true;
  // A stop is shown and recorded, so its workspace is stored redacted.
  const shown = redact(workspace);
  return shown === stop.workspace || (session === stop.session && shown.startsWith(`${stop.workspace}/`));
}

/** What the fleet remembers about agents. An ordinary local action is decided without a round trip to it. */
export class Memory {
  readonly accounts: Accounts;
  readonly secrets: SecretMarks;
  readonly failures: FailureRows;
  readonly stops: Stops;
  readonly #bus: Bus;
  readonly #policy: LivePolicy;
  readonly #tightened: Mirror<number>;
  readonly #listeners: ((target: StopTarget) => void)[];
  readonly #met = new KnownSessions();

  private constructor(bus: Bus, policy: LivePolicy, parts: Parts) {
    this.#bus = bus;
    this.#policy = policy;
    this.accounts = parts.accounts;
    this.secrets = parts.secrets;
    this.failures = new FailureRows(bus, parts.accounts);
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
      secrets: new SecretMarks(accounts, await bus.store(secretMarksBucket)),
      stops,
      listeners,
      tightened: await Mirror.shared(bus, tightenedBucket),
    });
  }

  whenStopsChange(listener: (target: StopTarget) => void): void {
    this.#listeners.push(listener);
  }

  /** A stop on a session also covers the sessions that its agent starts afterwards, or a new id would escape it. */
  async stopOn(origin: Origin, kinds: Stop["kind"][] = ["stop", "pause"]): Promise<Stop | undefined> {
    const { agent, session = "" } = origin;
    const stops = this.stops
      .concerning(this.#policy.current, agent)
      .filter((stop) => kinds.includes(stop.kind) && reaches(stop, origin));
    const direct = stops.find((stop) => stop.session === undefined || stop.session === session);
    if (direct || stops.length === 0) return direct;
    const { account, isNew } = await this.accounts.change(sessionAccount(agent, session), (account, isNew) => ({
      account,
      isNew,
    }));
    return stops.find(({ since }) => isNew || account.startedAt >= Date.parse(since));
  }

  async recall({ agent, proposal, context, effects, measured = [], now }: Question): Promise<Recalled> {
    const stop = await this.stopOn({ agent, session: proposal.session, workspace: context.workspace });
    if (stop) return { halt: stopHalt(stop) };
    const names = isLocalHost(agent) ? [agent, LOCAL_AGENT] : [agent];
    const recalled: Recalled = names.some((name) => (this.#tightened.get(name) ?? 0) > now.getTime())
      ? { tightened: true }
      : {};
    if (!effects.some(isOutbound) && !measured.some(isOutbound)) return recalled;
    const secretRead = await this.secrets.isMarked(agent, proposal.session, now.getTime());
    return secretRead ? { ...recalled, secretRead } : recalled;
  }

  /** Notes when a session began. Only a later stop needs that, so no decision waits for it. */
  meet(agent: string, session = ""): void {
    if (this.#met.has(agent, session)) return;
    this.#met.add(agent, session);
    const stored = this.accounts.edit(sessionAccount(agent, session), (account, isNew) =>
      isNew ? { ...account } : account,
    );
    this.#bus.lifetime.track(stored);
  }
}

interface Parts {
  accounts: Accounts;
  secrets: SecretMarks;
  stops: Stops;
  tightened: Mirror<number>;
  listeners: ((target: StopTarget) => void)[];
}
