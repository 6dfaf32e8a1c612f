import type { Policy } from "./policy.ts";
import type { Question } from "./question.ts";

const DEFAULT_TIMEOUT_SECONDS = 30 * 60;

export interface ApprovalTerms {
  timeoutSeconds: number;
  fallback: "reject" | "allow";
}

/** How long a request waits, and what it becomes when nobody answers. */
export function approvalTerms(policy: Policy, question: Question): ApprovalTerms {
  const { timeout_seconds: timeoutSeconds = DEFAULT_TIMEOUT_SECONDS, fallback = "reject" } =
    policy.settings.safety ?? {};
  const production = [policy.settings.environment, question.context.environment].some((name) =>
    /prod/i.test(name ?? ""),
  );
  const needsPerson = question.effects.some(
    (effect) => effect.risk === "dangerous" && (production || effect.traits?.includes("production")),
  );
  return { timeoutSeconds, fallback: needsPerson ? "reject" : fallback };
}
