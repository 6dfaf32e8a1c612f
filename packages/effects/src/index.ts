export { classify, knowsProgram, requestFacts } from "./classify.ts";
export { isBuildOutput, isSecretPath } from "./files/knowledge.ts";
export { cutShort, redact, redactAction } from "./redact/index.ts";
export { quotesSecret, type Redactor, redactorFor, secretsIn } from "./redact/known-secrets.ts";
export { redactClause, redactRuling, redactVerdict, summaryOf, withRedactedEffects } from "./redact/ruling.ts";
export { type ClassifierSettings, defaultClassifierSettings } from "./settings.ts";
export { commandSpecSchema } from "./spec/schema.ts";
export type { CommandSpec } from "./spec/types.ts";
