import { type Elevation, type ElevationEnd, isLocalHost, isoTime, LOCAL_AGENT } from "#protocol";
import type { Lift } from "#rules";
import { type Holder, isActive } from "../holder.ts";

export interface StoredElevation extends Pick<Lift, "approvedOn"> {
  elevation: Elevation;
  enrolment: string;
  /** Its end has been recorded, and people have been told. */
  isEndRecorded?: boolean;
}

/** Who is enrolled, as a service's mirrors have it. */
export interface Roster {
  agents: { get(name: string): (Holder & { local?: boolean }) | undefined };
  people: { get(name: string): Holder | undefined };
}

/**
 * The hash of the token that an agent acts with, while it may act. Whoever holds the name next has another, so an
 * elevation that is bound to it passes to nobody. A workload keeps its own through every renewal.
 */
export function enrolmentOf(agents: Roster["agents"], name: string, now: number): string | undefined {
  const agent = agents.get(name);
  if (agent ? agent.local && isActive(agent, now) : isLocalHost(name)) return enrolmentOf(agents, LOCAL_AGENT, now);
  return isActive(agent, now) ? agent?.tokenHash : undefined;
}

/** How an elevation has ended, if it has. Decisions go by this, so none waits for the end to be stored. */
export function endOf(
  { elevation, enrolment }: StoredElevation,
  roster: Roster,
  now: number,
): ElevationEnd | undefined {
  const { agent, by, approvers, until, ended } = elevation;
  const at = isoTime(now);
  if (ended) return ended;
  if (until <= at) return { at: until, why: "Its time ran out." };
  const current = enrolmentOf(roster.agents, agent, now);
  if (current === undefined) return { at, why: "Its agent was revoked, or has expired." };
  if (current !== enrolment) return { at, why: "Its agent was given new credentials." };
  const gone = [by, ...approvers].find((name) => !isActive(roster.people.get(name), now));
  return gone ? { at, why: `${gone}, who ${gone === by ? "asked for" : "approved"} it, was revoked.` } : undefined;
}

export function liftOf({ elevation: { id, place, rules, routes, blocks }, approvedOn }: StoredElevation): Lift {
  return { id, place, rules, routes, blocks, approvedOn };
}
