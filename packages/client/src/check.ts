import { checkSendable } from "#protocol";
import { toProposal } from "./agent-client.ts";
import { openJudge } from "./local/judge.ts";
import { stateDir, uniqueId } from "./state.ts";
import { withSurroundings } from "./surroundings.ts";
import { validateProposal } from "./validate.ts";
import type { Action, Decision, Proposal } from "./wire.ts";

export interface CheckOptions {
  /** The path of a policy file. By default HOLDPOINT_POLICY, or else the built-in policy. */
  policy?: string;
  /** The agent's name, for policies that name agents. */
  agent?: string;
}

/** Decides in this process, with no server. It runs and records nothing. A string is a shell command. */
export async function check(given: string | Action | Proposal, options: CheckOptions = {}): Promise<Decision> {
  const own = toProposal(given);
  checkSendable(own, "proposal");
  validateProposal(own);
  const judge = await openJudge({ state: stateDir(), policy: options.policy, agent: options.agent ?? "sdk" });
  return { id: own.id ?? uniqueId(), ...judge.rule(await withSurroundings(own, judge.settings)).ruling };
}
