// Which effects an elevation reaches.
import { AT_RUN_TIME, canonicalJson, type Effect, EVERY, type PlacePart, partsOf, UNSEEN } from "#protocol";
import { flowOf } from "../approvals/routes.ts";
import { reachOfPlace } from "../match/place-pattern.ts";
import { hasTrait } from "../match/target.ts";
import type { Lift, Question } from "../question.ts";
import type { RouteSettings } from "../schema/approvals.ts";

/** On another machine, or with other settings, the same names may stand for anything. */
const CHANGE_MEANING: PlacePart[] = ["machine", "config"];

/** Whether it is known what the effect does, and that it lands where its place says. */
function isUnderstood(effect: Effect): boolean {
  const isRead = !effect.kind.endsWith(".opaque") && !hasTrait(effect, "guessed") && !hasTrait(effect, "unread");
  return isRead && effect.kind !== "guard.tamper" && !hasTrait(effect, "diverted");
}

function reaches({ place }: Lift, effect: Effect): boolean {
  const named = partsOf(place);
  const pattern = Object.fromEntries(named.map(([part, name]) => [part, [name]]));
  if (!isUnderstood(effect) || reachOfPlace(pattern, effect.place) !== "covered") return false;
  if (hasTrait(effect, "redirected") && !(place.host ?? place.cluster)) return false;
  const parts = partsOf(effect.place);
  // Any namespace of a named context is inside it, but a named namespace of an unknown context could be anywhere.
  const outer = parts.slice(
    0,
    parts.findLastIndex(([part]) => part in place),
  );
  return (
    outer.every(([, name]) => name !== UNSEEN && name !== EVERY && !name.includes(AT_RUN_TIME)) &&
    parts.every(([part]) => part in place || !CHANGE_MEANING.includes(part))
  );
}

export function elevationsOver({ elevations = [] }: Question, effect: Effect): Lift[] {
  return elevations.filter((elevation) => reaches(elevation, effect));
}

/** The blocking rules that do not hold for an effect. */
export function liftedBlocks(question: Question, effect: Effect): string[] {
  return elevationsOver(question, effect).flatMap(({ blocks }) => blocks);
}

/** Changes with the route's people or quorum, so that a yes given on the old terms does not stand for the new. */
export function routeKey(route: RouteSettings): string {
  const { tiers, quorum, selfApproval } = flowOf(route);
  return canonicalJson({ id: route.id, tiers, quorum, selfApproval });
}
