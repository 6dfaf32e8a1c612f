import { EFFECT_KINDS, type Effect, type Verdict } from "#protocol";
import { hasTrait } from "../match/target.ts";
import type { Settings } from "../schema/policy.ts";
import type { ProtectedOperation } from "../vocabulary.ts";
import { explain, type Finding } from "./finding.ts";
import type { Earned } from "./layers.ts";
import type { Matrix, Situation } from "./model.ts";
import { isProduction } from "./situation.ts";

const DEFAULT_MATRIX: Matrix = { "shell.install": "ask", "shell.network": "ask", "shell.sudo": "block" };

export function compileMatrix({ policies = {} }: Settings): Matrix {
  return Object.fromEntries(
    EFFECT_KINDS.map((kind) => {
      const [domain = "", verb = ""] = kind.split(".");
      return [kind, policies[domain]?.[verb] ?? DEFAULT_MATRIX[kind]];
    }),
  );
}

const OPERATIONS: Record<ProtectedOperation, (effect: Effect, situation: Situation) => boolean> = {
  file_deletion: ({ kind }) => kind === "filesystem.delete" || kind === "git.discard",
  file_overwrite: (effect) => effect.kind === "filesystem.write" && hasTrait(effect, "overwrite"),
  permission_changes: ({ kind }) => kind === "filesystem.permissions",
  system_commands: ({ kind }) => kind === "shell.system" || kind === "shell.sudo",
  production_api_calls: (effect, situation) =>
    /^(api|infra)\.(?!read)/.test(effect.kind) && isProduction(situation, effect),
  database_changes: ({ kind }) => kind.startsWith("database.") && kind !== "database.read",
  irreversible_tools: ({ kind, risk }, { question }) =>
    kind === "tool.delete" ||
    kind === "tool.opaque" ||
    (question.proposal.action.kind === "tool" && risk === "dangerous"),
};

const CELL_WORDS: Record<Verdict, string> = { allow: "allows", ask: "asks about", block: "blocks" };

/** The verdict where no rule of the operator's speaks: the matrix and the protected operations, else the level. */
export function baselineFinding(situation: Situation, effect: Effect, earned?: Earned, lifted: string[] = []): Finding {
  const { matrix, settings } = situation.policy;
  const { kind, risk } = effect;
  const cell = lifted.includes(`policies.${kind}`) ? undefined : matrix[kind];
  const operation = settings.safety?.protected_operations?.find((name) => OPERATIONS[name](effect, situation));
  if (operation && cell !== "block") {
    const message = explain(effect, `${operation} is a protected operation.`);
    return { verdict: "ask", rule: "safety.protected_operations", message };
  }
  if (cell)
    return {
      verdict: cell,
      rule: `policies.${kind}`,
      message: explain(effect, `The policy ${CELL_WORDS[cell]} ${kind}.`),
    };
  const { level } = situation.envelope;
  if (risk === "safe" || (risk === "warning" && level !== "strict")) {
    return {
      verdict: "allow",
      rule: "safety.level",
      message: `The level ${level} allows ${risk === "safe" ? "reads" : "everyday work"}.`,
    };
  }
  if (earned && level !== "strict") {
    const { layer, because } = earned;
    return { verdict: "allow", rule: `layers.${layer}`, message: explain(effect, because), reliesOn: layer };
  }
  const because =
    risk === "dangerous" ? "Dangerous actions need approval." : "At the level strict, every change needs approval.";
  return { verdict: "ask", rule: "safety.level", message: explain(effect, because) };
}
