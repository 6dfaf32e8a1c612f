import type { Holdpoint } from "../client.ts";
import { explainFailure, explainRefusal, mayRun } from "../refusal.ts";
import { toolAction } from "../tool-action.ts";
import type { Action, Proposal } from "../wire.ts";

export interface AdapterOptions {
  /** What a call amounts to, where you know better than its name and arguments tell. */
  describe?: (tool: string, input: unknown) => string | Action | Proposal | undefined;
  /** Seconds to wait for an approval before the model is told to try again later. 300 by default. */
  wait?: number;
}

export const DEFAULT_WAIT_SECONDS = 300;

/** The id under which a call may run, or else what to tell the model. An error is a refusal too. */
export async function admit(
  client: Holdpoint,
  { describe, wait = DEFAULT_WAIT_SECONDS }: AdapterOptions,
  call: { name: string; input: unknown; signal?: AbortSignal },
): Promise<{ id: string } | { refusal: string }> {
  try {
    const action = describe?.(call.name, call.input) ?? toolAction("agent", call.name, call.input);
    const status = await client.propose(action, { wait, signal: call.signal });
    return mayRun(status) ? { id: status.id } : { refusal: explainRefusal(status) };
  } catch (error) {
    return { refusal: explainFailure(error) };
  }
}
