// Which routes an effect takes.
import { type Effect, LOCAL_AGENT } from "#protocol";
import { inherited } from "../deciding/inherited.ts";
import type { Policy, Situation } from "../deciding/model.ts";
import { isProduction, situate } from "../deciding/situation.ts";
import { reachOfPlace } from "../match/place-pattern.ts";
import { matchesAny } from "../match/wildcard.ts";
import type { RouteSettings } from "../schema/approvals.ts";
import type { Flow } from "./flow.ts";

function matches({ match = {} }: RouteSettings, agent: string, effect: Effect, environments: string[]): boolean {
  const { kind, risk, agent: agents, environment } = match;
  return (
    (!kind || matchesAny(kind, effect.kind)) &&
    (!risk || risk.includes(effect.risk)) &&
    (!agents || matchesAny(agents, agent)) &&
    (!environment ||
      environments.some((name) =>
        matchesAny(
          environment.map((each) => each.toLowerCase()),
          name,
        ),
      ))
  );
}

/** The routes that match, up to the first that surely does. Those before it name a place that the effect may reach. */
function upToFirstSure(matching: RouteSettings[], effect: Effect): { maybe: RouteSettings[]; sure?: RouteSettings } {
  const maybe: RouteSettings[] = [];
  for (const route of matching) {
    const reach = route.match?.place ? reachOfPlace(route.match.place, effect.place) : "covered";
    if (reach === "covered") return { maybe, sure: route };
    if (reach !== "apart") maybe.push(route);
  }
  return { maybe };
}

/**
 * The first route that matches where the operator says that the agent works. An agent cannot pick another by naming
 * an environment. A sign of production brings in production's route, wherever in the list that stands.
 */
function routesFor(situation: Situation, effect: Effect, otherwise: RouteSettings): RouteSettings[] {
  const { policy, question, environments } = situation;
  const routes = policy.settings.approvals?.routes ?? [];
  const declared = routes.filter((route) => matches(route, question.agent, effect, environments.declared));
  const forProduction = routes.filter(
    (route) =>
      route.match?.environment &&
      isProduction(situation, effect) &&
      matches(route, question.agent, effect, ["production", "prod"]),
  );
  const [usual, production] = [upToFirstSure(declared, effect), upToFirstSure(forProduction, effect)];
  const maybe = [...usual.maybe, ...production.maybe];
  if (!production.sure) return [...maybe, usual.sure ?? otherwise];
  const comesFirst = usual.sure && routes.indexOf(usual.sure) < routes.indexOf(production.sure);
  return [...maybe, ...(usual.sure && comesFirst ? [usual.sure] : []), production.sure];
}

export function flowOf(route: RouteSettings): Flow {
  const tiers = [{ after: 0, users: route.users, groups: route.groups }, ...(route.escalation ?? [])];
  return {
    route: route.id,
    tiers: tiers.map(({ after, users = [], groups = [] }) => ({ after, users, groups })),
    quorum: route.quorum ?? 1,
    selfApproval: route.self_approval ?? false,
    grants: route.grants ?? true,
    remindEvery: route.remind_every,
  };
}

/** For whatever matches no route. */
export function defaultRoute({ settings }: Policy): RouteSettings {
  return { id: "default", self_approval: true, fallback: settings.safety?.fallback };
}

/** Every route that must approve these effects, were they to ask. There is always one. */
export function routesOf(situation: Situation, effects: Effect[]): RouteSettings[] {
  const { policy, question } = situation;
  const otherwise = defaultRoute(policy);
  const routesIn = (each: Situation): RouteSettings[] =>
    effects.flatMap((effect) => routesFor(each, effect, otherwise));
  const { items, common } = inherited(situation, routesIn, ({ id }) => id);
  const own = routesIn(situation).filter(({ id }) => items.length === 0 || !common.has(id));
  const ofLocalAgent = items.length > 0 ? routesIn(situate(policy, { ...question, agent: LOCAL_AGENT })) : [];
  const routes = [...new Set([...own, ...ofLocalAgent])];
  return routes.length > 0 ? routes : [otherwise];
}
