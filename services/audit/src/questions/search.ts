// What `find`, the feed and the list of sessions match.
import { type AuditParams, PLACE_PARTS } from "#protocol";
import type { Params } from "../clickhouse/database.ts";
import { filtersOf } from "./conditions.ts";

type Search = Partial<AuditParams<"activity">>;

function toLike(pattern: string, around: "%" | ""): string {
  const escaped = pattern.trim().replace(/[\\%_]/g, "\\$&");
  return /[*?]/.test(pattern) ? escaped.replaceAll("*", "%").replaceAll("?", "_") : `${around}${escaped}${around}`;
}

/** `namespace=payments` names one part, exactly. A bare name may lie within any. */
function placeParams(place: string): Params {
  const [, word = "", name = ""] = /^\s*(\w+)\s*[= ]\s*(\S.*)$/s.exec(place) ?? [];
  const part = PLACE_PARTS.find((known) => known === word.toLowerCase());
  return part ? { part, place: toLike(name, "") } : { part: "%", place: toLike(place, "%") };
}

/** All that is given must hold for one effect. */
function effectCondition({ effect, target, place }: Search): string {
  const tests = [
    effect && "kind LIKE {effect:String}",
    target && "(target ILIKE {target:String} OR arrayExists(name -> name ILIKE {target:String}, mapValues(place)))",
    place && "mapExists((part, name) -> part LIKE {part:String} AND name ILIKE {place:String}, place)",
  ].filter(Boolean);
  if (tests.length === 0) return "1";
  // Only the columns that are needed are read.
  const columns = Object.entries({
    kind: "effect_kinds",
    ...(target && { target: "effect_targets" }),
    ...((target || place) && { place: "arrayResize(effect_places, length(effect_kinds))" }),
  });
  return `arrayExists((${columns.map(([name]) => name)}) -> ${tests.join(" AND ")}, ${columns.map(([, column]) => column)})`;
}

const REDECIDED = "type IN ('decided', 'modified') AND again";

/** An effect, a rule or a risk may be in any of a proposal's decisions and measurements, so that an edit hides nothing. */
function everCondition(given: Search): string {
  const { effect, target, place, rule, risk, agent } = given;
  if (!(effect || target || place || rule || risk)) return "1";
  const ofRule = rule ? "arrayExists(rule -> rule ILIKE {rule:String}, rules)" : "1";
  const holds = `${effectCondition(given)} AND ${ofRule} AND ${filtersOf({ risk }).where}`;
  const later = `(${REDECIDED} OR type IN ('rehearsed', 'reported')) AND ${filtersOf({ agent }).where}`;
  return `(${holds} OR proposal_key IN (SELECT proposal_key FROM chain WHERE ${later} AND ${holds}))`;
}

/** The verdict is that of the last decision, which is the one that is shown. */
function lastCondition({ verdict, agent }: Search): string {
  if (verdict === undefined) return "1";
  const holds = filtersOf({ verdict }).where;
  const whereLast = (outcome: number): string => `proposal_key IN (SELECT proposal_key FROM chain
    WHERE ${REDECIDED} AND ${filtersOf({ agent }).where}
    GROUP BY proposal_key HAVING argMax(${holds}, (time, seq)) = ${outcome})`;
  return `(${holds} AND NOT ${whereLast(0)} OR ${whereLast(1)})`;
}

/** No column holds it, so only the decisions since the elevation began are read. The minute is for clocks that differ. */
function elevationCondition({ elevation, agent }: Search): string {
  if (elevation === undefined) return "1";
  const began = "SELECT min(time) FROM chain WHERE type = 'elevation_started' AND proposal_id = {elevation:String}";
  return `proposal_key IN (SELECT proposal_key FROM chain
    WHERE type IN ('decided', 'modified') AND NOT imported AND ${filtersOf({ agent }).where}
      AND time >= (${began}) - INTERVAL 1 MINUTE AND has(JSONExtract(data, 'elevations', 'Array(String)'), {elevation:String}))`;
}

/** Selects the first decision of each proposal that matches. */
export function searchFor(given: Search): { where: string; params: Params } {
  const {
    since,
    until,
    agent,
    before,
    verdict,
    risk,
    session,
    effect = "",
    target = "",
    place = "",
    rule = "",
  } = given;
  const scope = filtersOf({ since, until, agent, before });
  const ofSession = session === undefined ? "1" : "session ILIKE {session:String}";
  return {
    where: `type = 'decided' AND NOT again AND ${scope.where} AND ${ofSession} AND ${everCondition(given)} AND ${lastCondition(given)} AND ${elevationCondition(given)}`,
    params: {
      ...scope.params,
      ...filtersOf({ verdict, risk }).params,
      ...placeParams(place),
      session: toLike(session ?? "", ""),
      elevation: given.elevation ?? "",
      rule: toLike(rule, ""),
      effect: effect.replace("*", "%"),
      target: toLike(target, "%"),
    },
  };
}
