import { AT_RUN_TIME, changesElsewhere, describeEffect, type Effect, isSamePlace, partsOf, UNBOUND } from "#protocol";

/** One effect that a standing grant allows. Every field is compared exactly: none is a glob. */
export type GrantPattern = Pick<
  Effect,
  "kind" | "target" | "scope" | "risk" | "traits" | "program" | "host" | "place" | "instructions" | "why"
>;

/** Two such effects can look the same and do different things. */
function isVague({ kind, target, scope, host, place, instructions }: Effect): boolean {
  return (
    kind.endsWith(".opaque") ||
    [target, scope, host].includes("unknown") ||
    instructions?.startsWith(UNBOUND) === true ||
    partsOf(place).some(([, name]) => name.includes(AT_RUN_TIME))
  );
}

/** A grant holds however many files there are next time, so it neither compares nor shows their number. */
function withoutCounts(why: string): string {
  return why.replace(/ \([^()]*\bfiles?\b[^()]*\)$/, "");
}

/** What a pattern holds of an effect. For one that the gate caught, that is its method and host, and not its path. */
function general(effect: Effect): Effect {
  const origin = effect.traits?.includes("gated") && /^https?:\/\/[^/]+/.exec(effect.target)?.[0];
  return origin ? { ...effect, target: origin, why: effect.why.replace(/ https?:.*$/, ` ${origin}`) } : effect;
}

function covers(pattern: GrantPattern, effect: Effect): boolean {
  // Only `why` tells apart two operations of one kind on one target, such as scaling and restarting a deployment.
  return (
    (["kind", "target", "scope", "risk", "program", "host", "instructions"] as const).every(
      (key) => pattern[key] === effect[key],
    ) &&
    isSamePlace(pattern.place, effect.place) &&
    withoutCounts(pattern.why) === withoutCounts(effect.why) &&
    (effect.traits ?? []).every((trait) => pattern.traits?.includes(trait))
  );
}

export function patternsCover(patterns: GrantPattern[], effect: Effect): boolean {
  return !isVague(effect) && patterns.some((pattern) => covers(pattern, general(effect)));
}

/**
 * Whether a measured change is part of what a pattern does: to that file or a folder above it, or with the same
 * program in the same place.
 */
export function patternsExplain(patterns: GrantPattern[], measured: Effect): boolean {
  if (changesElsewhere(measured))
    return patterns.some(
      ({ kind, program, place, risk }) =>
        kind === measured.kind &&
        program === measured.program &&
        isSamePlace(place, measured.place) &&
        (risk === measured.risk || risk === "dangerous"),
    );
  return patterns.some(
    ({ kind, target, risk, traits }) =>
      kind === measured.kind &&
      kind.startsWith("filesystem.") &&
      (risk === measured.risk || risk === "dangerous") &&
      (measured.target === target || (traits?.includes("recursive") && measured.target.startsWith(`${target}/`))),
  );
}

/** Leaves out the measured effects that only repeat, item by item, one of the others. */
export function withoutEchoes(effects: Effect[], measured: Effect[] = []): Effect[] {
  const wasMeasured = new Set(measured);
  const predicted = effects.filter((effect) => !wasMeasured.has(effect));
  return effects.filter((effect) => !wasMeasured.has(effect) || !patternsExplain(predicted, effect));
}

/** The narrowest patterns that cover these effects. Nothing, where one of them is not understood well enough. */
export function grantPatterns(effects: Effect[]): GrantPattern[] | undefined {
  if (effects.length === 0 || effects.some(isVague)) return undefined;
  const patterns: GrantPattern[] = [];
  for (const effect of effects.map(general)) {
    const { kind, target, scope, risk, traits, program, host, place, instructions } = effect;
    const why = withoutCounts(effect.why);
    if (!patternsCover(patterns, effect))
      patterns.push({ kind, target, scope, risk, traits, program, host, place, instructions, why });
  }
  return patterns;
}

export function describePattern(pattern: GrantPattern): string {
  const { kind, target, program, instructions } = pattern;
  const unchanged = instructions ? ", while its files stay as they are" : "";
  return `${kind} on ${target}${program ? ` with ${program}` : ""} (${describeEffect(pattern)})${unchanged}`;
}

/** How far a plain yes to something that the gate caught reaches: it never stands for more deletions, or more pushes. */
export function reachOfYes({ kind, risk }: GrantPattern): "project" | "work" | "once" {
  if (kind === "shell.network" && risk === "warning") return "project";
  return /^(?:api\.admin|git\.|secret\.read)/.test(kind) ? "once" : "work";
}
