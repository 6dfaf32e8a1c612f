import { EFFECT_KINDS, type EffectKind } from "#protocol";
import { matchesAny } from "./wildcard.ts";

export function domainOf(kind: EffectKind): string {
  return kind.slice(0, kind.indexOf("."));
}

export const DOMAINS = [...new Set(EFFECT_KINDS.map(domainOf))];

/** The kinds that names such as `git.push`, `git.*` and `*` stand for. */
export function expandKinds(names: readonly string[]): EffectKind[] {
  return EFFECT_KINDS.filter((kind) => matchesAny(names, kind));
}
