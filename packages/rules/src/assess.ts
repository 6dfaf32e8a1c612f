import { classify } from "#effects";
import { type Effect, type Facts, type Ruling, stricter } from "#protocol";
import { classifierSettings } from "./classifier-settings.ts";
import { decide } from "./decide.ts";
import type { Policy } from "./deciding/model.ts";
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
  return ruleOn(policy, { ...given, effects: effectsOf(policy, given) }, registered);
}

export function effectsOf(policy: Policy, { agent, proposal, context, facts, guardedPaths }: Candidate): Effect[] {
  return classify(proposal.action, context, facts, classifierSettings(policy, agent, guardedPaths));
}

export function ruleOn(policy: Policy, question: Question, registered?: string): Assessment {
  const claimed = { policy, question, ruling: decide(policy, question) };
  if (!registered || registered === question.context.workspace) return claimed;
  // Patterns start from the workspace, so naming a folder inside the registered one must not slip past them.
  const fromRoot = ruleOn(policy, { ...question, context: { ...question.context, workspace: registered } });
  return stricter(claimed.ruling.verdict, fromRoot.ruling.verdict) === claimed.ruling.verdict ? claimed : fromRoot;
}
