// A request for an elevation: what it may name, and who must approve it.
import {
  describeLifted,
  EFFECT_KINDS,
  type Effect,
  type EffectKind,
  type ElevationRequest,
  type ElevationTerms,
  HoldpointError,
  type Place,
  RISKS,
} from "#protocol";
import type { Flow } from "../approvals/flow.ts";
import { defaultRoute, routesOf } from "../approvals/routes.ts";
import type { Finding } from "../deciding/finding.ts";
import type { Policy, Situation } from "../deciding/model.ts";
import { marksProduction, situate } from "../deciding/situation.ts";
import { expandKinds } from "../match/kinds.ts";
import { describeDuration } from "../memory/duration.ts";
import { suggest } from "../parse/suggest.ts";
import type { Question } from "../question.ts";
import type { RouteSettings } from "../schema/approvals.ts";
import { type Liftable, liftableRules } from "./liftable.ts";
import { routeKey } from "./reach.ts";

export const REQUEST_RULE = "approvals.elevation";

const NEVER_LIFTED = /^(?:guard\.tamper|stop|pause|unread|unclassified|root_deletion|approval_required)$/;
const BOUNDS =
  /^(?:limits\b.*|budget_limit|(?:allowed|blocked)_(?:hosts|commands|tools)|mode|profile|permissions|workspace|executor_only|policy_context|trust_domain)$/;

const allRoutes = (policy: Policy): RouteSettings[] => [
  ...(policy.settings.approvals?.routes ?? []),
  defaultRoute(policy),
];

function whyNotRule({ settings }: Policy, name: string, known: string[]): string {
  if (settings.rules?.some(({ id }) => id === name))
    return `The rule ${name} neither asks nor blocks, so there is nothing to lift.`;
  if (NEVER_LIFTED.test(name)) return `No elevation lifts ${name}.`;
  if (BOUNDS.test(name)) return `No elevation lifts ${name}, which bounds the agent. Change the policy instead.`;
  return `The policy has no rule ${name} that can be lifted. ${suggest(name, known)}`;
}

/** What is wrong with the names in a request, if anything. */
function faultIn(policy: Policy, { rules, routes }: ElevationRequest): string | undefined {
  const [knownRules, knownRoutes] = [[...liftableRules(policy).keys()], allRoutes(policy).map(({ id }) => id)];
  const rule = rules.find((name) => !knownRules.includes(name));
  if (rule !== undefined) return whyNotRule(policy, rule, knownRules);
  const route = routes.find((name) => !knownRoutes.includes(name));
  return route && `The policy has no route ${route}. ${suggest(route, knownRoutes)}`;
}

/** Checks a request against the policy. A block has no people of its own, so an operator must stand behind lifting one. */
export function termsOfElevation(
  policy: Policy,
  request: ElevationRequest,
  { name: by, isOperator }: { name: string; isOperator: boolean },
): ElevationTerms {
  const fault = faultIn(policy, request);
  if (fault) throw new HoldpointError("invalid_request", fault);
  const [rules, routes, liftable] = [[...new Set(request.rules)], [...new Set(request.routes)], liftableRules(policy)];
  const blocks = rules.filter((name) => liftable.get(name)?.blocks);
  if (blocks.length > 0 && !isOperator) {
    throw new HoldpointError("forbidden", `The rule ${blocks[0]} blocks, so only an operator may ask to lift it.`);
  }
  return { ...request, rules, routes, blocks, by };
}

/** The policy may change while the request waits. */
export function findingOnRequest(policy: Policy, terms: ElevationTerms): Finding {
  const fault = faultIn(policy, terms);
  if (fault) return { verdict: "block", rule: REQUEST_RULE, message: fault, next: `${fault} Ask again.` };
  const message = `${terms.by} asks for an elevation. While it lasts, what it covers goes ahead without a question.`;
  return { verdict: "ask", rule: REQUEST_RULE, message, needsPerson: true };
}

function namesProduction({ settings }: Policy, names: string[]): boolean {
  return names.some((name) => marksProduction(settings, name));
}

/** How a request appears wherever effects are shown. */
export function effectOfRequest(policy: Policy, terms: ElevationTerms): Effect {
  const { agent, place, seconds } = terms;
  return {
    kind: "api.admin",
    target: agent,
    scope: "remote",
    network: false,
    risk: "dangerous",
    why: `elevates ${agent} for ${describeDuration(seconds * 1000)}, lifting ${describeLifted(terms)}`,
    place,
    traits: namesProduction(policy, Object.values(place)) ? ["production"] : undefined,
  };
}

function mayLandIn({ host, database, repository, machine }: Place, kind: EffectKind): boolean {
  if (machine) return true;
  if (kind.startsWith("database.")) return Boolean(database ?? host);
  if (kind === "git.push" || kind === "git.rewrite") return Boolean(repository);
  if (kind.startsWith("api.") || kind === "shell.network") return Boolean(host);
  return kind.startsWith("infra.") && !(database ?? repository);
}

/** One effect of each kind and risk that a rule could meet in a place. */
function effectsMet(policy: Policy, { match }: Liftable, place: Place): Effect[] {
  const all = match.kind ? expandKinds(match.kind) : EFFECT_KINDS;
  const likely = all.filter((kind) => mayLandIn(place, kind));
  const isProduction = namesProduction(policy, [...Object.values(place), ...(match.environment ?? [])]);
  const common: Omit<Effect, "kind" | "risk"> = {
    ...{ target: "unknown", scope: "remote", network: true, why: "", place },
    traits: isProduction ? ["production"] : undefined,
  };
  return (likely.length > 0 ? likely : all).flatMap((kind) =>
    (match.risk ?? RISKS).map((risk) => ({ ...common, kind, risk })),
  );
}

/**
 * The routes that it names, and those that its rules would send the agent to in that place. An effect may yet take
 * another, as by a marker in its target. That route then keeps its say: see `underElevations`.
 */
export function routesToApprove(situation: Situation, { rules, routes, place }: ElevationTerms): RouteSettings[] {
  const { policy } = situation;
  const liftable = liftableRules(policy);
  const effects = rules.flatMap((name) => liftable.get(name) ?? []).flatMap((rule) => effectsMet(policy, rule, place));
  const met = effects.length > 0 ? routesOf(situation, effects) : [];
  const named = allRoutes(policy).filter(({ id }) => routes.includes(id));
  const all = [...new Map([...named, ...met].map((route) => [routeKey(route), route])).values()];
  return all.length > 0 ? all : [defaultRoute(policy)];
}

/** Whoever asks counts only where the route lets a requester approve, and never alone. */
export function forElevation(flow: Flow): Flow {
  return { ...flow, selfApproval: flow.selfApproval && flow.quorum > 1, grants: false, isElevation: true };
}

/** For an elevation's `approvedOn`, at the moment of its approval. */
export function approvedOn(policy: Policy, question: Question, terms: ElevationTerms): string[] {
  return routesToApprove(situate(policy, question), terms).map(routeKey);
}
