import { describeStopTarget, resumeCommand, type Stop } from "#protocol";
import { type Halt, triggeredStops } from "#rules";
import { type Draft, detailOf, order } from "./draft.ts";
import { elevationsOf } from "./elevation/in-force.ts";
import { refOf } from "./record.ts";
import { need, type World } from "./world.ts";

export const BY_POLICY = "the policy";
export const BY_COMPARISON = "the check of stored state";

export function stopHalt(stop: Omit<Stop, "since">): Halt {
  const why = stop.reason ? `: ${stop.reason}` : ".";
  return {
    rule: stop.kind,
    message: `${stop.kind === "pause" ? "Paused" : "Emergency stop"} for ${describeStopTarget(stop)}, by ${stop.by}${why}`,
    next: `Stop working, and tell the person you work for. Nothing is allowed until an operator runs \`${resumeCommand(stop)}\`.`,
  };
}

/** A stop on a session also covers the sessions that its agent starts afterwards, or a new id would escape it. */
export function stopOn(world: World, stops: Stop[], session = ""): Stop | undefined {
  const direct = stops.find((stop) => stop.session === undefined || stop.session === session);
  if (direct || stops.length === 0) return direct;
  const startedAt = need(world, "sessionStart", { session }) ?? Number.POSITIVE_INFINITY;
  return stops.find(({ since }) => startedAt >= Date.parse(since));
}

/** Orders the emergency stops that the policy's `stop_on`, or a rule's `stop`, asks for. */
export function triggerStops(draft: Draft, trigger: "violation" | "exhaustion", why: string): Draft {
  const { world, record } = draft;
  const question = {
    agent: record.agent,
    ...detailOf(draft),
    now: new Date(world.now),
    elevations: elevationsOf(world),
  };
  const stop = { kind: "stop", by: BY_POLICY, cause: refOf(record), reason: why.slice(0, 500) } as const;
  const targets = triggeredStops(world.policy, question, trigger);
  return order(draft, ...targets.map((target) => ({ type: "stop", stop: { ...target, ...stop } }) as const));
}
