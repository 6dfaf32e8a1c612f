import type { Effect } from "#protocol";
import type { Flow } from "./approvals/flow.ts";
import { flowOf, routesOf } from "./approvals/routes.ts";
import { allEffects } from "./decide.ts";
import { judge } from "./deciding/judge.ts";
import type { Policy } from "./deciding/model.ts";
import { platformSettings } from "./deciding/platforms.ts";
import { isProduction, situate } from "./deciding/situation.ts";
import { forElevation, routesToApprove } from "./elevation/request.ts";
import type { Question } from "./question.ts";
import { LONGEST_WAIT_SECONDS } from "./schema/approvals.ts";

export * from "./approvals/flow.ts";
export * from "./approvals/grants.ts";

const DEFAULT_TIMEOUT_SECONDS = 30 * 60;

export interface RequestTerms {
  timeoutSeconds: number;
  fallback: "reject" | "allow";
  production: boolean;
  /** Every one of them must reach its quorum. */
  flows: Flow[];
  /** The effects that caused the question. */
  asking: Effect[];
  /** A dangerous effect in production, if there is one. */
  critical?: Effect;
}

/** Who must answer a question, how long it waits, and what it becomes when nobody does. */
export function requestTerms(policy: Policy, question: Question): RequestTerms {
  const { timeout_seconds: usualTimeout = DEFAULT_TIMEOUT_SECONDS } = policy.settings.safety ?? {};
  const situation = situate(policy, question);
  const effects = allEffects(question);
  const findings = judge(situation).findings.filter(({ verdict }) => verdict === "ask");
  // A finding about the whole action, such as `approval_required`, is about each of its effects.
  const asked = new Set(findings.map(({ effect }) => effect));
  const asking = asked.size === 0 || asked.has(undefined) ? effects : effects.filter((_, index) => asked.has(index));
  const routes = question.elevates ? routesToApprove(situation, question.elevates) : routesOf(situation, asking);
  const critical = [...asking, ...effects].find((each) => each.risk === "dangerous" && isProduction(situation, each));
  // Silence is no consent to that, nor to a failed condition or a proposal that asked for a person.
  const needsPerson = critical !== undefined || findings.some((finding) => finding.needsPerson);
  const timeouts = routes.map(({ timeout, escalation }) => timeout ?? usualTimeout + (escalation?.at(-1)?.after ?? 0));
  return {
    timeoutSeconds: Math.min(Math.max(...timeouts), LONGEST_WAIT_SECONDS),
    fallback: !needsPerson && routes.every((route) => route.fallback === "allow") ? "allow" : "reject",
    flows: routes.map((route) => (question.elevates ? forElevation(flowOf(route)) : flowOf(route))),
    production: effects.some((effect) => isProduction(situation, effect)),
    asking,
    critical,
  };
}

/** The only users who may answer requests on a chat platform, where the policy lists them. */
export function answerersOn({ settings }: Policy, platform: string): string[] | undefined {
  return platformSettings(settings, platform).approval_allowed_users;
}
