import { poolOf } from "#lifecycle";
import { type Facts, HoldpointError } from "#protocol";
import type { Policy } from "#rules";
import type { Bus } from "./bus.ts";
import { type FactsRequest, factsCall } from "./channels/execution.ts";

/** Longer than gathering may take, and shorter than the ten seconds that callers wait for a service. */
const FACTS_MS = 8000;

/** What the executor sees of the workspace. Throws `unavailable` without it, since facts can only add risk. */
export async function executorFacts(bus: Bus, policy: Policy, request: FactsRequest): Promise<Facts> {
  const key = poolOf(policy, request.context.workspace);
  return bus.call(factsCall, request, { key, timeoutMs: FACTS_MS }).catch((cause: unknown) => {
    const message = `No executor of the pool "${key}" could look at the workspace, so nothing was decided or run. Check that one runs, then retry.`;
    throw new HoldpointError("unavailable", message, { cause });
  });
}
