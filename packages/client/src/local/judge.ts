import { resolve } from "node:path";
import { type ClassifierSettings, classify } from "#effects";
import { claimedContext, type Effect, type Proposal, type Ruling } from "#protocol";
import { classifierSettings, decide, effectsThatAsk } from "#rules";
import { loadPolicy } from "./policy.ts";
import { projectRulesCover } from "./project-rules.ts";

export interface Judge {
  agent: string;
  state: string;
  settings: ClassifierSettings;
  /** `asking` holds the effects that a lasting rule would have to cover. It is empty where none could help. */
  rule(proposal: Proposal): { ruling: Ruling; asking: Effect[] };
}

/** Decides in this process, from a policy file and the project's lasting rules. */
export async function openJudge(options: { state: string; agent: string; policy?: string }): Promise<Judge> {
  const { state, agent } = options;
  const named = options.policy || process.env.HOLDPOINT_POLICY;
  const path = named && resolve(named);
  const policy = await loadPolicy(path, state);
  const own = classifierSettings(policy, agent);
  const settings = { ...own, guardedPaths: [...own.guardedPaths, state, ...(path ? [path] : [])] };
  return {
    agent,
    state,
    settings,
    rule(proposal): ReturnType<Judge["rule"]> {
      const { action, facts = {} } = proposal;
      const context = claimedContext(proposal);
      const effects = classify(action, context, facts, settings);
      const granted = (effect: Effect): boolean => projectRulesCover(state, context.workspace, effect);
      const question = { agent, proposal, context, effects, now: new Date(), granted };
      const ruling = decide(policy, question);
      return { ruling, asking: ruling.verdict === "ask" ? effectsThatAsk(policy, question) : [] };
    },
  };
}
