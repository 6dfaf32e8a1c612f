import { resolve } from "node:path";
import type { ClassifierSettings } from "#effects";
import { claimedContext, type Effect, type Proposal, type Ruling, type Verdict } from "#protocol";
import { assess, classifierSettings, effectsThatAsk, type GrantPattern, halted, patternsCover } from "#rules";
import { spendCost } from "./cost-accounts.ts";
import { loadPolicy } from "./policy.ts";
import { projectRulesCover } from "./project-rules.ts";

export interface Judge {
  agent: string;
  state: string;
  settings: ClassifierSettings;
  undoLimits: { bytes?: number; seconds?: number };
  /**
   * `asking` holds the effects that a lasting rule would have to cover. It is empty where none could help.
   * With `spends`, limits on cost hold, and the cost of an action with one of those verdicts is counted.
   */
  rule(proposal: Proposal, secretRead?: boolean, spends?: Verdict[]): { ruling: Ruling; asking: Effect[] };
}

/** Decides in this process, from a policy file and the project's lasting rules. `granted` is allowed beside those. */
export async function openJudge(options: {
  state: string;
  agent: string;
  policy?: string;
  granted?: GrantPattern[];
}): Promise<Judge> {
  const { state, agent } = options;
  const named = options.policy || process.env.HOLDPOINT_POLICY;
  const path = named && resolve(named);
  const policy = await loadPolicy(path, state);
  const guardedPaths = [state, ...(path ? [path] : [])];
  return {
    agent,
    state,
    settings: classifierSettings(policy, agent, guardedPaths),
    undoLimits: { bytes: policy.settings.execution?.undo?.max_size, seconds: policy.settings.execution?.undo?.max_age },
    rule(proposal, secretRead, spends): ReturnType<Judge["rule"]> {
      const { facts = {} } = proposal;
      const context = claimedContext(proposal);
      const granted = (effect: Effect): boolean =>
        patternsCover(options.granted ?? [], effect) || projectRulesCover(state, context.workspace, effect);
      const { ruling, question } = assess(policy, {
        agent,
        proposal,
        context,
        facts,
        guardedPaths,
        now: new Date(),
        granted,
        secretRead,
      });
      if (spends && ruling.cost && ruling.verdict !== "block") {
        const halt = spendCost(state, policy, question, spends.includes(ruling.verdict) ? "take" : "look");
        if (halt) return { ruling: halted(ruling, halt), asking: [] };
      }
      return { ruling, asking: ruling.verdict === "ask" ? effectsThatAsk(policy, question) : [] };
    },
  };
}
