import type { Effect } from "#protocol";
import { approvalTerms } from "../approval-terms.ts";
import { decide } from "../decide.ts";
import type { Policy } from "../policy.ts";
import type { Question } from "../question.ts";
import type { Flow } from "./flow.ts";

export interface RequestTerms {
  timeoutSeconds: number;
  fallback: "reject" | "allow";
  flows: Flow[];
  asking: Effect[];
  critical?: Effect;
}

export function requestTerms(policy: Policy, question: Question): RequestTerms {
  const flow = { route: "default", tiers: [{ after: 0, users: [], groups: [] }], quorum: 1 };
  const asking = effectsThatAsk(policy, question);
  const critical = asking.find(({ risk, traits }) => risk === "dangerous" && traits?.includes("production"));
  return {
    ...approvalTerms(policy, question),
    flows: [{ ...flow, selfApproval: true, grants: true }],
    asking,
    critical,
  };
}

export function effectsThatAsk(policy: Policy, question: Question): Effect[] {
  const { effects, reasons } = decide(policy, question);
  return effects.filter((_effect, index) => reasons.some(({ effect }) => effect === index));
}

export function answerersOn({ settings }: Policy, platform: string): string[] | undefined {
  return (settings as { platforms?: Record<string, { approval_allowed_users?: string[] }> }).platforms?.[platform]
    ?.approval_allowed_users;
}
