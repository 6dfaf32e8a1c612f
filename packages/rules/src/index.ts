export * from "./approval-terms.ts";
export { classifierSettings } from "./classifier-settings.ts";
export { decide } from "./decide.ts";
export { parsePolicy } from "./parse/parse-policy.ts";
export { defaultPolicy, type Policy } from "./policy.ts";
export type { Question } from "./question.ts";
export * from "./schema/approvals.ts";
export * from "./schema/execution.ts";
export type { Settings } from "./schema/policy.ts";
