import { classify } from "#effects";
import { type Effect, type Facts, type Ruling, stricter } from "#protocol";
import { classifierSettings } from "./classifier-settings.ts";
import { decide, halted } from "./decide.ts";
import type { Policy } from "./deciding/model.ts";
import { chargeCost } from "./memory/cost-limits.ts";
import type { Question } from "./question.ts";

/** A proposal, with what was looked up for it. */
export interface Candidate extends Pick<Question, "agent" | "proposal" | "context"> {
  /** From `gatherFacts` where the workspace is at hand, or else from its executor. Empty where nobody can look. */
  facts: Facts;
  /** Holdpoint's own files. */
  guardedPaths: string[];
}

/** A ruling, with what it was made from. */
export interface Assessment {
  policy: Policy;
  question: Question;
  ruling: Ruling;
}

/**
 * Joins facts, classification and decision, for every caller. On a server its halves run in two services: `effectsOf`
 * in the classifier, and `ruleOn` in the policy service. `registered` is the workspace that the agent was added with.
 */
export function assess(policy: Policy, given: Candidate & Omit<Question, "effects">, registered?: string): Assessment {
  const assessed = ruleOn(policy, { ...given, effects: effectsOf(policy, given) }, registered);
  const { question, ruling } = assessed;
  // It takes no count to know that a cost is more than a whole limit.
  const halt = ruling.cost && ruling.verdict !== "block" ? chargeCost(policy, question, {}).halt : undefined;
  return halt ? { ...assessed, ruling: halted(ruling, halt) } : assessed;
}

export function effectsOf(policy: Policy, { agent, proposal, context, facts, guardedPaths }: Candidate): Effect[] {
  return classify(proposal.action, context, facts, classifierSettings(policy, agent, guardedPaths));
}

export function ruleOn(policy: Policy, asked: Question, registered?: string): Assessment {
  const question = registered ? { ...asked, registered } : asked;
  const claimed = { policy, question, ruling: decide(policy, question) };
  if (!registered || registered === question.context.workspace) return claimed;
  // Patterns start from the workspace, so naming a folder inside the registered one must not slip past them.
  const fromRoot = ruleOn(policy, { ...question, context: { ...question.context, workspace: registered } });
  const isStricter = stricter(claimed.ruling.verdict, fromRoot.ruling.verdict) === claimed.ruling.verdict;
  const [kept, other] = isStricter ? [claimed, fromRoot] : [fromRoot, claimed];
  if (!other.ruling.elevations || kept.ruling.verdict === "block") return kept;
  const elevations = [...new Set([...(kept.ruling.elevations ?? []), ...other.ruling.elevations])];
  return { ...kept, ruling: { ...kept.ruling, elevations } };
}
