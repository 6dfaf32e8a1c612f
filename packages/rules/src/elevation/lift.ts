// What elevations change about the findings on an action. Each effect is taken by itself, so one that no elevation
// reaches keeps its findings, and with them the whole action its verdict.
import type { Effect } from "#protocol";
import { routesOf } from "../approvals/routes.ts";
import { explain, type Finding, strictest } from "../deciding/finding.ts";
import type { Situation } from "../deciding/model.ts";
import { situate } from "../deciding/situation.ts";
import type { Lift } from "../question.ts";
import type { RouteSettings } from "../schema/approvals.ts";
import { type Liftable, liftableRules } from "./liftable.ts";
import { elevationsOver, routeKey } from "./reach.ts";

interface Case {
  situation: Situation;
  effect: Effect;
  /** Those that reach the effect. */
  elevations: Lift[];
  routes: RouteSettings[];
  liftable: Map<string, Liftable>;
}

const hasApproved = (route: RouteSettings, { approvedOn }: Lift): boolean => approvedOn.includes(routeKey(route));
const idsOf = (elevations: Lift[]): string[] => [...new Set(elevations.map(({ id }) => id))];

/** Whether the proposal's own level asks about the effect, or the level that an anomaly has put on the agent. */
function asksByItself({ situation: { policy, question, standing }, effect }: Case): boolean {
  const unbounded = { ...standing, envelope: { ...standing.envelope, level: "permissive" as const } };
  const own = { ...question, context: { ...question.context, platform: undefined } };
  const { level } = situate(policy, own, unbounded).envelope;
  return level === "strict" ? effect.risk !== "safe" : level === "moderate" && effect.risk === "dangerous";
}

/** The elevations that have answered all of an effect's questions in advance. Empty, if one is left for people. */
function answering(given: Case, asks: Finding[]): Lift[] {
  const { elevations, routes, liftable } = given;
  if (asks.some(({ rule, needsPerson }) => needsPerson || liftable.get(rule)?.blocks !== false)) return [];
  if (asksByItself(given)) return [];
  const byRoute = routes.map((route) =>
    elevations.find((each) => each.routes.includes(route.id) && hasApproved(route, each)),
  );
  const byRule = asks.map(({ rule }) =>
    elevations.find((each) => each.rules.includes(rule) && routes.every((route) => hasApproved(route, each))),
  );
  return [byRoute, byRule].find((found): found is Lift[] => found.every(Boolean)) ?? [];
}

/** Says why an elevation that names a rule is not enough, if that is for want of a route's approval. */
function unapproved({ effect, routes }: Case, elevations: Lift[]): Finding | undefined {
  const route = routes.find((each) => !elevations.every((elevation) => hasApproved(each, elevation)));
  const because = route && `The route ${route.id} did not approve the elevation ${idsOf(elevations).join(" and ")}.`;
  return because ? { verdict: "ask", rule: "elevation", message: explain(effect, because) } : undefined;
}

function liftOne(given: Case, usual: Finding[], withoutBlocks: Finding[]): Finding[] {
  const { effect, elevations } = given;
  const names = (rules: string[]): boolean =>
    usual.some(({ rule, verdict }) => verdict !== "allow" && rules.includes(rule));
  const unblocking = elevations.filter(({ blocks }) => names(blocks));
  const left = unblocking.length > 0 ? withoutBlocks : usual;
  if (strictest(left) === "block") return left;
  const asks = left.filter(({ verdict }) => verdict === "ask");
  const answered = asks.length > 0 ? answering(given, asks) : [];
  const isOpen = answered.length === 0;
  const lacking =
    isOpen &&
    unapproved(
      given,
      elevations.filter(({ rules }) => names(rules)),
    );
  const used = idsOf([...unblocking, ...answered]);
  if (isOpen && (asks.length > 0 || lacking)) {
    return [...left, ...(lacking ? [lacking] : [])].map((finding) => ({ ...finding, elevations: used }));
  }
  const message = explain(effect, `The elevation ${used.join(" and ")} allows that for now.`);
  return [{ verdict: "allow", rule: "elevation", message, elevations: used }];
}

function byEffect(findings: Finding[]): Map<number | undefined, Finding[]> {
  const groups = new Map<number | undefined, Finding[]>();
  for (const finding of findings) if (!groups.get(finding.effect)?.push(finding)) groups.set(finding.effect, [finding]);
  return groups;
}

/** `usual` are the findings with no elevation, and `withoutBlocks` those with the lifted blocking rules left out. */
export function underElevations(situation: Situation, usual: Finding[], withoutBlocks: Finding[]): Finding[] {
  const { policy, question } = situation;
  const effects = [...question.effects, ...(question.measured ?? [])];
  const [liftable, relaxed] = [liftableRules(policy), byEffect(withoutBlocks)];
  return [...byEffect(usual)].flatMap(([index, findings]) => {
    const effect = effects[index ?? -1];
    const elevations = effect && strictest(findings) !== "allow" ? elevationsOver(question, effect) : [];
    if (!effect || elevations.length === 0) return findings;
    const given = { situation, effect, elevations, routes: routesOf(situation, [effect]), liftable };
    return liftOne(given, findings, relaxed.get(index) ?? findings).map((finding) => ({ ...finding, effect: index }));
  });
}
