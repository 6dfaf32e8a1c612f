import { type Effect, LOCAL_AGENT } from "#protocol";
import type { Flow } from "./approvals/flow.ts";
import { allEffects } from "./decide.ts";
import { inherited } from "./deciding/inherited.ts";
import { judge } from "./deciding/judge.ts";
import type { Policy, Situation } from "./deciding/model.ts";
import { platformSettings } from "./deciding/platforms.ts";
import { isProduction, situate } from "./deciding/situation.ts";
import { reachOfPlace } from "./match/place-pattern.ts";
import { matchesAny } from "./match/wildcard.ts";
import type { Question } from "./question.ts";
import { LONGEST_WAIT_SECONDS, type RouteSettings } from "./schema/approvals.ts";

export * from "./approvals/flow.ts";
export * from "./approvals/grants.ts";

const DEFAULT_TIMEOUT_SECONDS = 30 * 60;

export interface RequestTerms {
  timeoutSeconds: number;
  fallback: "reject" | "allow";
  production: boolean;
  /** Every one of them must reach its quorum. */
  flows: Flow[];
  /** The effects that caused the question. */
  asking: Effect[];
  /** A dangerous effect in production, if there is one. */
  critical?: Effect;
}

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

function flowOf(route: RouteSettings): Flow {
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

/** Who must answer a question, how long it waits, and what it becomes when nobody does. */
export function requestTerms(policy: Policy, question: Question): RequestTerms {
  const { timeout_seconds: usualTimeout = DEFAULT_TIMEOUT_SECONDS, fallback } = policy.settings.safety ?? {};
  const situation = situate(policy, question);
  const effects = allEffects(question);
  const findings = judge(situation).findings.filter(({ verdict }) => verdict === "ask");
  // A finding about the whole action, such as `approval_required`, is about each of its effects.
  const asked = new Set(findings.map(({ effect }) => effect));
  const asking = asked.size === 0 || asked.has(undefined) ? effects : effects.filter((_, index) => asked.has(index));
  const otherwise: RouteSettings = { id: "default", self_approval: true, fallback };
  const asLocalAgent = { ...question, agent: LOCAL_AGENT };
  const routesIn = (each: Situation): RouteSettings[] => asking.flatMap((effect) => routesFor(each, effect, otherwise));
  const { items, common } = inherited(situation, routesIn, ({ id }) => id);
  const own = routesIn(situation).filter(({ id }) => items.length === 0 || !common.has(id));
  const routes = [...new Set([...own, ...(items.length > 0 ? routesIn(situate(policy, asLocalAgent)) : [])])];
  if (routes.length === 0) routes.push(otherwise);
  const critical = [...asking, ...effects].find((each) => each.risk === "dangerous" && isProduction(situation, each));
  // Silence is no consent to that, nor to a failed condition or a proposal that asked for a person.
  const needsPerson = critical !== undefined || findings.some((finding) => finding.needsPerson);
  const timeouts = routes.map(({ timeout, escalation }) => timeout ?? usualTimeout + (escalation?.at(-1)?.after ?? 0));
  return {
    timeoutSeconds: Math.min(Math.max(...timeouts), LONGEST_WAIT_SECONDS),
    fallback: !needsPerson && routes.every((route) => route.fallback === "allow") ? "allow" : "reject",
    flows: routes.map(flowOf),
    production: effects.some((effect) => isProduction(situation, effect)),
    asking,
    critical,
  };
}

/** The only users who may answer requests on a chat platform, where the policy lists them. */
export function answerersOn({ settings }: Policy, platform: string): string[] | undefined {
  return platformSettings(settings, platform).approval_allowed_users;
}
