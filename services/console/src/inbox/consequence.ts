import type { Effect, RequestSummary } from "#protocol";
import { groupAlike } from "#protocol/brief";
import { describeEffect, describePlace } from "#protocol/place";
import { sentence } from "../ui/text.tsx";

/** An edit that the policy allows has no effect that asks. */
function worstOf({ risky, effects }: RequestSummary): Effect | undefined {
  return risky[0] ?? groupAlike(effects)[0]?.effect;
}

/**
 * What the request leads with. A remote preview always does, and a count of files only where files are what the
 * question is about. `placed` adds where it lands.
 */
export function consequenceOf(request: RequestSummary, placed = true): string {
  const { impact, system, reasons } = request;
  const worst = worstOf(request);
  const isAboutFiles = !worst || /^(filesystem\.(write|delete)|shell\.(run|opaque)|git\.discard)$/.test(worst.kind);
  const predicted = worst && (placed ? describeEffect(worst) : worst.why);
  return sentence(((system || isAboutFiles) && impact) || predicted || reasons[0]?.message || "needs approval");
}

const LOCAL_PLACES = {
  workspace: "its workspace",
  temp: "a temporary folder",
  host: "its machine, outside the workspace",
};

/** Where the effects that ask would land, the riskiest's first. */
export function placesOf(request: RequestSummary): string[] {
  const effects = request.risky.length > 0 ? request.risky : [worstOf(request) ?? []].flat();
  const placeOf = ({ place, host, scope }: Effect): string =>
    describePlace(place) ||
    (host && `host ${host}`) ||
    (scope === "remote" || scope === "unknown" ? "place unknown" : LOCAL_PLACES[scope]);
  return [...new Set(effects.map(placeOf))];
}
