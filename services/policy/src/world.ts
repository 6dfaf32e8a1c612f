import { isSecretPath } from "#effects";
import { isNeed, keyOf, type Need, type World } from "#lifecycle";
import { isLocalHost, LOCAL_AGENT, type ProposalRef } from "#protocol";
import { isRehearsable } from "#sandbox";
import type { Dependencies } from "./dependencies.ts";
import { answer } from "./needs.ts";

export function gather(
  dependencies: Dependencies,
  agent: string,
  now = Date.now(),
  answers = new Map<string, unknown>(),
): World {
  const { policy, stateDir, agents, stops, tightened, people, grants, keyring } = dependencies;
  const names = isLocalHost(agent) ? [agent, LOCAL_AGENT] : [agent];
  return {
    now,
    policy: policy.current,
    guardedPaths: policy.guardedPaths(stateDir),
    agent: agents.get(agent) ?? {},
    stops: stops.concerning(policy.current, agent),
    tightened: names.some((name) => (tightened.get(name) ?? 0) > now),
    people: () => people.values(),
    grants: () => grants.values(),
    acceptsKey: (key) => keyring.accepts(key),
    canRehearse: (effects) => isRehearsable(effects, isSecretPath),
    answers,
  };
}

/** Calls one of the lifecycle's functions until it needs nothing more. Each call sees the stops as they then are. */
export async function inWorld<Result extends object | undefined>(
  dependencies: Dependencies,
  ref: ProposalRef,
  work: (world: World) => Result | Need,
): Promise<Result> {
  const [now, answers] = [Date.now(), new Map<string, unknown>()];
  for (;;) {
    const result = work(gather(dependencies, ref.agent, now, answers));
    if (!isNeed(result)) return result;
    answers.set(keyOf(result), await answer(dependencies, ref, result));
  }
}
