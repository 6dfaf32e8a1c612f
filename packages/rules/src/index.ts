export * from "./after-measuring.ts";
export * from "./approval-terms.ts";
export * from "./assess.ts";
export { classifierSettings } from "./classifier-settings.ts";
export { decide, effectsThatAsk, halted } from "./decide.ts";
export { mayCarryOut } from "./deciding/after-secret.ts";
export { costOf, isPartOfCommand } from "./deciding/cost.ts";
export type { Policy } from "./deciding/model.ts";
export { platformSettings } from "./deciding/platforms.ts";
export { KIND_TIERS } from "./deciding/tiers.ts";
export { workspaceRefusal } from "./deciding/workspace.ts";
export { describeEnvelope } from "./describe-envelope.ts";
export { approvedOn, effectOfRequest, termsOfElevation } from "./elevation/request.ts";
export { matchesAny } from "./match/wildcard.ts";
export * from "./memory/account.ts";
export * from "./memory/cost-limits.ts";
export { describeDuration } from "./memory/duration.ts";
export {
  accountsOf,
  chargesFor,
  failureLimit,
  type Meter,
  onCostOnly,
  sessionAccount,
  surplusCharges,
  visitMeters,
} from "./memory/limits.ts";
export * from "./memory/session.ts";
export { triggeredStops } from "./memory/triggers.ts";
export { limitsOn, useOf } from "./memory/use.ts";
export { type PolicyCase, parseCases, runCase } from "./parse/cases.ts";
export { InvalidFileError } from "./parse/document.ts";
export { policyJsonSchema } from "./parse/json-schema.ts";
export { parsePolicy } from "./parse/parse-policy.ts";
export { compilePolicy, defaultPolicy } from "./policy.ts";
export type { Halt, Lift, Question } from "./question.ts";
export { isReplayable, questionOf } from "./redecide.ts";
export * from "./replay.ts";
export type { AnomalyKind } from "./schema/anomalies.ts";
export * from "./schema/approvals.ts";
export * from "./schema/chat.ts";
export * from "./schema/execution.ts";
export { durationField } from "./schema/fields.ts";
export type { Issuer } from "./schema/issuers.ts";
export type { Settings } from "./schema/policy.ts";
export { undoOutlook } from "./undo-outlook.ts";
export { BUILT_IN_RULES } from "./vocabulary.ts";
export { type Workload, workloadOf } from "./workloads.ts";
