export { bindingOf } from "./binding.ts";
export { classify, commandsIn, knowsProgram, requestFacts } from "./classify.ts";
export { actsOutside } from "./commands/outside.ts";
export { isBuildOutput, isDataFile, isGeneratedScript, isSecretPath } from "./files/knowledge.ts";
export { parsePatch } from "./files/patch.ts";
export { overlap } from "./files/paths.ts";
export { repositoryOf, serverOf, withoutCredentials } from "./place/address.ts";
export { namespacesIn } from "./place/namespaces.ts";
export { publicId } from "./redact/ids.ts";
export { cutShort, HIDDEN, redact, redactAction } from "./redact/index.ts";
export { quotesSecret, type Redactor, redactorFor, secretsIn } from "./redact/known-secrets.ts";
export {
  mayBeAbridged,
  redactClause,
  redactEffects,
  redactRuling,
  summaryOf,
  withoutWorkspaceText,
} from "./redact/ruling.ts";
export { namesSecret } from "./redact/secret-names.ts";
export { type SecretValue, secretsInFile, secretsInGitConfig, secretsInVariables } from "./redact/values.ts";
export type { InstructionUse } from "./scene.ts";
export { type ClassifierSettings, defaultClassifierSettings } from "./settings.ts";
export { isSecretVariable } from "./shell/variables.ts";
export type { Command } from "./spec/command.ts";
export { commandSpecSchema } from "./spec/schema.ts";
export type { CommandSpec } from "./spec/types.ts";
export { at, listAt, parseStatements, type SqlNode, textAt, walk } from "./sql/parser.ts";
export { pageAfter } from "./tool/index.ts";
