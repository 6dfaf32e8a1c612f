import { isSecretPath } from "#effects";
import { asOf, endOf, enrolmentOf, isNeed, keyOf, liftOf, type Need, type World } from "#lifecycle";
import { isLocalHost, LOCAL_AGENT, type ProposalRef } from "#protocol";
import { barToRehearsal } from "#sandbox/preview";
import type { Dependencies } from "./dependencies.ts";
import { answer } from "./needs.ts";

/** Read on first use, and then the same, so that a step which is made again takes the same path. */
function once<Value>(read: () => Value): () => Value {
  let value: Value | undefined;
  return () => (value ??= read());
}

export function gather(dependencies: Dependencies, agent: string): World {
  const { policy, stateDir, agents, stops, tightened, people, grants, elevations, keyring } = dependencies;
  const now = Date.now();
  const names = isLocalHost(agent) ? [agent, LOCAL_AGENT] : [agent];
  return {
    now,
    policy: policy.current,
    guardedPaths: policy.guardedPaths(stateDir),
    agent: agents.get(agent) ?? {},
    enrolment: enrolmentOf(agents, agent, now),
    elevations: elevations
      .values()
      .filter((stored) => stored.elevation.agent === agent && !endOf(stored, dependencies, now))
      .map(liftOf),
    stops: stops.concerning(policy.current, agent),
    tightened: names.some((name) => (tightened.get(name) ?? 0) > now),
    people: once(() => asOf(people.values(), now)),
    grants: once(() => grants.values()),
    acceptsKey: (key) => keyring.accepts(key),
    barToRehearsal: (action, effects) => barToRehearsal(action, effects, isSecretPath),
    answers: new Map(),
  };
}

/** Calls one of the lifecycle's functions until it needs nothing more. Only the stops are read anew for each call. */
export async function inWorld<Result extends object | undefined>(
  dependencies: Dependencies,
  ref: ProposalRef,
  work: (world: World) => Result | Need,
): Promise<Result> {
  const [world, answers] = [gather(dependencies, ref.agent), new Map<string, unknown>()];
  for (;;) {
    const result = work({ ...world, answers, stops: dependencies.stops.concerning(world.policy, ref.agent) });
    if (!isNeed(result)) return result;
    answers.set(keyOf(result), await answer(dependencies, ref, result));
  }
}
