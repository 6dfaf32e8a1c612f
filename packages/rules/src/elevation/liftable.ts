// The rules that an elevation can name. What bounds an agent (its mode, profile, lists and limits) is not among them.
import { EFFECT_KINDS, type EffectKind } from "#protocol";
import type { Match, Policy } from "../deciding/model.ts";
import type { BuiltInRule } from "../vocabulary.ts";

export interface Liftable {
  /** It blocks. Where such a rule only asks, that is because it may apply. */
  blocks: boolean;
  match: Pick<Match, "kind" | "risk" | "environment">;
}

const asks = (...kind: string[]): Liftable => ({ blocks: false, match: kind.length > 0 ? { kind } : {} });
const blocks = (...kind: string[]): Liftable => ({ blocks: true, match: { kind } });

const BUILT_IN: Partial<Record<BuiltInRule | `safety.${string}`, Liftable>> = {
  protected_branches: blocks("git.push", "git.rewrite"),
  protected_files: blocks("filesystem.write", "filesystem.delete"),
  shutdown: blocks("shell.system"),
  force_push: asks("git.rewrite"),
  mass_deletion: asks("filesystem.delete"),
  large_change: asks("filesystem.write"),
  dependency_changes: asks("shell.install"),
  production_config: asks("filesystem.write"),
  commits: asks("git.write"),
  merges: asks("git.write"),
  after_secret: asks(),
  "safety.level": asks(),
  "safety.protected_operations": asks(),
};

/** By the names that reasons give them. */
export function liftableRules({ settings, matrix }: Policy): Map<string, Liftable> {
  const cell = (kind: EffectKind): [string, Liftable][] =>
    kind !== "guard.tamper" && (matrix[kind] ?? "allow") !== "allow"
      ? [[`policies.${kind}`, matrix[kind] === "block" ? blocks(kind) : asks(kind)]]
      : [];
  const own = (settings.rules ?? []).flatMap(({ id, verdict, enforcement, match = {} }): [string, Liftable][] =>
    (verdict ?? "allow") === "allow" || enforcement === "observe" ? [] : [[id, { blocks: verdict === "block", match }]],
  );
  return new Map([...(Object.entries(BUILT_IN) as [string, Liftable][]), ...EFFECT_KINDS.flatMap(cell), ...own]);
}
