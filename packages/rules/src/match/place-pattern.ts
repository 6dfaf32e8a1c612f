import { AT_RUN_TIME, type Effect, EVERY, type Place, type PlacePart, partsOf, UNSEEN } from "#protocol";
import type { Reach, TargetPattern } from "./target-pattern.ts";
import { matchesAny } from "./wildcard.ts";

/** Patterns for any part of a place, or for the parts that are named, all of which must match. */
export type PlacePattern = string[] | Partial<Record<PlacePart, string[]>>;

const ORDER: readonly Reach[] = ["apart", "possible", "touched", "covered"];
const furthest = (reaches: Reach[]): Reach => ORDER.findLast((reach) => reaches.includes(reach)) ?? "apart";
const least = (reaches: Reach[]): Reach => ORDER.find((reach) => reaches.includes(reach)) ?? "apart";

/** A name as rules spell it: in lower case, with and without its port. */
function spellings(name: string): string[] {
  const lower = name.toLowerCase();
  return [lower, lower.replace(/:\d+$/, "")];
}

function isNamed(patterns: readonly string[], name: string): boolean {
  return spellings(name).some((spelling) => matchesAny(patterns, spelling));
}

/** A part may list several names, as in "staging or …". */
function reachOfName(patterns: readonly string[], name: string): Reach {
  if (name === EVERY) return "touched";
  if (name === UNSEEN) return "possible";
  const names = name.split(/ or |,/);
  const isSure = !name.includes(AT_RUN_TIME);
  if (isSure && names.every((each) => isNamed(patterns, each))) return "covered";
  if (names.some((each) => isNamed(patterns, each))) return "touched";
  return isSure ? "apart" : "possible";
}

/** How an effect's place relates to a pattern. An effect on this machine has no place, and matches none. */
export function reachOfPlace(pattern: PlacePattern, place: Place = {}): Reach {
  const lower = (patterns: string[] = []): string[] => patterns.map((each) => each.toLowerCase());
  if (!Array.isArray(pattern)) {
    return least(
      Object.entries(pattern).map(([part, patterns]) => {
        const name = place[part as PlacePart];
        return name === undefined ? "apart" : reachOfName(lower(patterns), name);
      }),
    );
  }
  // A bare pattern may be meant for another part, so every namespace only may include it.
  return furthest(partsOf(place).map(([, name]) => (name === EVERY ? "possible" : reachOfName(lower(pattern), name))));
}

/** The names that a place spells out. */
export function namesOfPlace(place: Place | undefined): string[] {
  return partsOf(place).flatMap(([, name]) => (name === UNSEEN || name === EVERY ? [] : name.split(/ or |,/)));
}

/** Whether the effect changes something in a place that the command leaves open. */
export function mayLandAnywhere({ place, risk }: Effect): boolean {
  return risk !== "safe" && partsOf(place).some(([, name]) => name === EVERY || name.includes(AT_RUN_TIME));
}

/** What the target patterns of a rule that asks or blocks see of the place, as `*payments*` sees `-n payments`. */
export function reachOfTargetsInPlace(targets: readonly TargetPattern[], effect: Effect): Reach {
  if (!effect.place) return "apart";
  const patterns = targets.map(({ text }) => text);
  if (namesOfPlace(effect.place).some((name) => isNamed(patterns, name))) return "touched";
  return mayLandAnywhere(effect) && targets.some(({ anchor }) => anchor === "anywhere") ? "possible" : "apart";
}
