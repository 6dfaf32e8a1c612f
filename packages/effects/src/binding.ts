import { canonicalJson, type Effect, sha256 } from "#protocol";

/**
 * What an approval rests on beside the action's own text: where its remote effects land, and the files that it reads
 * as instructions. Undefined for an action that has neither.
 */
export function bindingOf(effects: Effect[]): string | undefined {
  const parts = effects
    .filter(({ scope, instructions }) => scope === "remote" || instructions !== undefined)
    .map(({ kind, target, host, place, instructions }) => canonicalJson({ kind, target, host, place, instructions }));
  return parts.length > 0 ? sha256([...new Set(parts)].sort().join("\n")) : undefined;
}
