import { stopHalt } from "#lifecycle";
import {
  type AuditEvent,
  HoldpointError,
  isLocalHost,
  isoTime,
  LOCAL_AGENT,
  newEvent,
  type ResumeRequest,
  type Stop,
  type StopTarget,
} from "#protocol";
import type { Policy } from "#rules";
import type { Bus } from "./bus.ts";
import { stopsBucket } from "./channels/controls.ts";
import { Mirror } from "./mirror.ts";
import type { Store } from "./store.ts";

const MOST_LATER_ORDERS = 10;

type Listener = (target: StopTarget) => void;

function keyOf({ agent, group }: StopTarget): string {
  if (group !== undefined) return `group.${group}`;
  return agent === undefined ? "everything" : `agent.${agent}`;
}

type Scope = Pick<Stop, "kind" | "session" | "workspace">;

function isSame(first: Scope, second: Scope): boolean {
  return first.kind === second.kind && first.session === second.session && first.workspace === second.workspace;
}

/** A stop that is in force keeps its first time, from which it counts, and notes who else has ordered it and why. */
function withOrder(held: Stop[], stop: Stop): Stop[] | undefined {
  const inForce = held.find((other) => isSame(other, stop));
  if (!inForce) return [...held, stop];
  const { by, reason, since: time } = stop;
  const { also = [] } = inForce;
  if ([inForce, ...also].some((order) => order.by === by && order.reason === reason)) return undefined;
  const amended = { ...inForce, also: [...also, { by, reason, time }].slice(-MOST_LATER_ORDERS) };
  return held.map((other) => (other === inForce ? amended : other));
}

/** Whether a request names a stop that is stored under its target. */
function names({ session, kind, workspace }: ResumeRequest, stop: Stop): boolean {
  if (workspace !== undefined && workspace !== stop.workspace) return false;
  if (kind) return kind === stop.kind && session === stop.session;
  return session === stop.session || (session === undefined && stop.kind === "pause");
}

/** The stops that these `stopped` and `resumed` events, in the record's order, leave in force. */
export function stopsLeftBy(events: AuditEvent[]): Stop[] {
  const isLifted = (stop: Stop, stoppedAt: number): boolean =>
    events.some(({ type, time, data }, at) => {
      if (type !== "resumed" || keyOf(data) !== keyOf(stop)) return false;
      const isLater = at > stoppedAt;
      // The first release did not list them, and lifted all on the target.
      if (!data.lifted) return (isLater || time >= stop.since) && (data.session ?? stop.session) === stop.session;
      return data.lifted.some((each) => isSame(each, stop) && (isLater || each.since === stop.since));
    });
  return events.flatMap(({ type, data }, at) => (type === "stopped" && !isLifted(data, at) ? [data] : []));
}

/** The emergency stops and pauses in force. Reading them costs no round trip. */
export class Stops {
  readonly #bus: Bus;
  readonly #store: Store<Stop[]>;
  readonly #mirror: Mirror<Stop[]>;
  readonly #listeners: Listener[];

  private constructor(bus: Bus, store: Store<Stop[]>, mirror: Mirror<Stop[]>, listeners: Listener[]) {
    this.#bus = bus;
    this.#store = store;
    this.#mirror = mirror;
    this.#listeners = listeners;
  }

  static async open(bus: Bus): Promise<Stops> {
    const listeners: Listener[] = [];
    const mirror = await Mirror.open(bus, stopsBucket, (key) => {
      const [scope = "", name] = key.split(".");
      for (const listener of listeners) listener(name === undefined ? {} : { [scope]: name });
    });
    return new Stops(bus, await bus.store(stopsBucket), mirror, listeners);
  }

  /** `listener` hears whose stops have changed, from any replica. */
  onChange(listener: Listener): void {
    this.#listeners.push(listener);
  }

  all(): Stop[] {
    return this.#mirror.values().flat();
  }

  /** Those that cover the agent or one of its sessions, widest first. */
  concerning(policy: Policy, agent: string): Stop[] {
    // A group that is only observed can still be stopped.
    const standing = policy.standing(agent);
    const groups = (standing.trial ?? standing).groups.map((group) => ({ group }));
    const own = [{}, ...groups, { agent }].flatMap((target) => this.#mirror.get(keyOf(target)) ?? []);
    const inherited = isLocalHost(agent) ? this.concerning(policy, LOCAL_AGENT) : [];
    // A pause in one workspace came from the agent's own failures, which are not the host's.
    return [...new Set([...own, ...inherited.filter(({ workspace }) => workspace === undefined)])];
  }

  /** Takes effect before it is recorded, since a stop must work while the audit trail does not. */
  async stop(wanted: Omit<Stop, "since">): Promise<Stop> {
    const stop: Stop = { ...wanted, since: isoTime() };
    const same = (other: Stop): boolean => isSame(other, stop);
    const stops = await this.#store.update(keyOf(stop), (held = []) => withOrder(held, stop));
    await this.#mirror.refresh(keyOf(stop));
    const inForce = stops?.find(same) ?? stop;
    const about = { agent: stop.agent, session: stop.session || undefined };
    const id = `${inForce.kind}/${keyOf(inForce)}/${inForce.session}/${inForce.since}`;
    const later = inForce.also?.find(({ by, reason }) => by === stop.by && reason === stop.reason);
    const first = { ...inForce, also: undefined };
    // The ids let a caller that failed half-way ask again, and still be recorded once.
    await this.#bus
      .record(
        newEvent({ type: "stopped", data: first }, about, id),
        newEvent({ type: "alert", data: { kind: first.kind, message: stopHalt(first).message } }, about, `${id}/alert`),
        ...(later
          ? [newEvent({ type: "stopped", data: { ...stop, since: first.since } }, about, `${id}/${later.time}`)]
          : []),
      )
      .catch((cause: unknown) => {
        const message = `The ${stop.kind} is in force, but could not be recorded yet. Check the audit service, then give it again.`;
        throw new HoldpointError("unavailable", message, { cause });
      });
    return inForce;
  }

  async isStored(stop: Stop): Promise<boolean> {
    return ((await this.#store.get(keyOf(stop))) ?? []).some((other) => isSame(other, stop));
  }

  /** Puts back a stop that was lost. It is on the record already. */
  async reinstate(stop: Stop): Promise<void> {
    await this.#store.update(keyOf(stop), (held = []) =>
      held.some((other) => isSame(other, stop)) ? undefined : [...held, stop],
    );
    await this.#mirror.refresh(keyOf(stop));
  }

  /** Lifts what the request names. An agent with no kind also names the pauses of its sessions, but not their stops. */
  async resume(request: ResumeRequest, by: string): Promise<Stop[]> {
    const key = keyOf(request);
    const lifted = ((await this.#store.get(key)) ?? []).filter((stop) => names(request, stop));
    if (lifted.length > 0) {
      const scopes = lifted.map(({ kind, session, workspace, since }) => ({ kind, session, workspace, since }));
      const data = { ...request, by, lifted: scopes };
      await this.#bus.record(newEvent({ type: "resumed", data }, { agent: request.agent }));
      const isLifted = (stop: Stop): boolean => lifted.some((each) => isSame(each, stop) && each.since === stop.since);
      await this.#store.update(key, (held = []) => held.filter((stop) => !isLifted(stop)));
    }
    await this.#mirror.refresh(key);
    return lifted;
  }
}
