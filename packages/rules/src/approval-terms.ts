import { allEffects } from "./decide.ts";
import { judge } from "./deciding/judge.ts";
import { platformSettings } from "./deciding/platforms.ts";
import { isProduction, situate } from "./deciding/situation.ts";
import type { Policy } from "./policy.ts";
import type { Question } from "./question.ts";

const DEFAULT_TIMEOUT_SECONDS = 30 * 60;

export interface ApprovalTerms {
  timeoutSeconds: number;
  fallback: "reject" | "allow";
}

/** Silence is no consent to a dangerous effect in production, a failed condition or a proposal that asked for a person. */
function needsPerson(policy: Policy, question: Question): boolean {
  const situation = situate(policy, question);
  return (
    allEffects(question).some((effect) => effect.risk === "dangerous" && isProduction(situation, effect)) ||
    judge(situation).findings.some((finding) => finding.needsPerson)
  );
}

/** How long a request waits, and what it becomes when nobody answers. */
export function approvalTerms(policy: Policy, question: Question): ApprovalTerms {
  const { timeout_seconds: timeoutSeconds = DEFAULT_TIMEOUT_SECONDS, fallback } = policy.settings.safety ?? {};
  return { timeoutSeconds, fallback: fallback === "allow" && !needsPerson(policy, question) ? "allow" : "reject" };
}

/** Whether a platform's `approval_allowed_users` lets this user answer requests there. With no list, it bars nobody. */
export function mayAnswerOn(policy: Policy, platform: string, user: string): boolean {
  return platformSettings(policy.settings, platform).approval_allowed_users?.includes(user) ?? true;
}
