import { EFFECT_KINDS, type Effect, messageOf, stricter } from "#protocol";
import { expandKinds } from "../match/kinds.ts";
import { reachOfPlace, reachOfTargetsInPlace } from "../match/place-pattern.ts";
import { hostOf, picksItsHost, programOf } from "../match/target.ts";
import { compileTargets, reachOf } from "../match/target-pattern.ts";
import type { TimeWindow } from "../match/time-window.ts";
import { matchesAny } from "../match/wildcard.ts";
import { explain, type Finding, shorten } from "./finding.ts";
import type { Claims, Expressions, Rule, Subject } from "./model.ts";
import { environmentsOf } from "./situation.ts";

export function compileRule(
  settings: Rule["settings"],
  windows: Map<string, TimeWindow>,
  { condition, cost }: Expressions = {},
): Rule {
  const { match = {} } = settings;
  if ((settings.when !== undefined && !condition) || (settings.cost !== undefined && !cost))
    throw new Error(`The rule ${settings.id} needs its CEL compiled.`);
  const lower = (names?: string[]): string[] | undefined => names?.map((name) => name.toLowerCase());
  const named = (names?: string[]): TimeWindow[] | undefined => names?.flatMap((name) => windows.get(name) ?? []);
  return {
    settings,
    kinds: match.kind ? expandKinds(match.kind) : EFFECT_KINDS,
    match: {
      ...match,
      program: lower(match.program),
      host: lower(match.host),
      environment: lower(match.environment),
      platform: lower(match.platform),
    },
    targets: match.target && compileTargets(match.target, settings.verdict !== "allow"),
    during: named(match.during),
    outside: named(match.outside),
    condition,
    cost,
  };
}

/**
 * How well a rule fits an effect. A rule fits as well as its worst key does.
 * - `possible`: the target, host or place is not known well enough. A restricting rule asks.
 * - `partial`: it fits part of the effect, or only what the proposal claims. A restricting rule tightens the verdict.
 * - `disputed`: it fits what the operator declared, and the proposal claims otherwise. A restricting rule decides.
 * - `exact`: the rule decides, and may allow and lift.
 */
const FIT = { none: 0, possible: 1, partial: 2, disputed: 3, exact: 4 } as const;
const FIT_OF_REACH = { apart: FIT.none, possible: FIT.possible, touched: FIT.partial, covered: FIT.exact };

function fitOfClaims(patterns: string[] | undefined, { declared, claimed }: Claims): number {
  if (!patterns) return FIT.exact;
  const fits = (names: string[]): boolean => names.some((name) => matchesAny(patterns, name));
  if (fits(declared)) return claimed.every(fits) ? FIT.exact : FIT.disputed;
  return claimed.some(fits) ? FIT.partial : FIT.none;
}

function fitOfHost(patterns: string[] | undefined, effect: Effect): number {
  if (!patterns) return FIT.exact;
  const host = hostOf(effect);
  if (host === undefined) return picksItsHost(effect) ? FIT.possible : FIT.none;
  return matchesAny(patterns, host) ? FIT.exact : FIT.none;
}

function plainKeysMatch({ match, during, outside }: Rule, { situation, effect }: Subject): boolean {
  const { agent, now } = situation.question;
  return (
    (!match.risk || match.risk.includes(effect.risk)) &&
    (!match.scope || match.scope.includes(effect.scope)) &&
    (!match.agent || matchesAny(match.agent, agent)) &&
    (!match.group || match.group.some((group) => situation.standing.groups.includes(group))) &&
    (!match.program || (effect.program !== undefined && matchesAny(match.program, programOf(effect)))) &&
    (!during || during.some((isOpen) => isOpen(now))) &&
    !outside?.some((isOpen) => isOpen(now))
  );
}

function fitOf(rule: Rule, subject: Subject): number {
  if (!plainKeysMatch(rule, subject)) return FIT.none;
  const { situation, effect } = subject;
  const fit = Math.min(
    fitOfHost(rule.match.host, effect),
    rule.match.place ? FIT_OF_REACH[reachOfPlace(rule.match.place, effect.place)] : FIT.exact,
    fitOfClaims(rule.match.platform, situation.platforms),
    fitOfClaims(rule.match.environment, environmentsOf(situation, effect)),
  );
  if (fit === FIT.none || !rule.targets) return fit;
  // The place never fits exactly, so it is seen only by a rule that asks or blocks.
  const reaches = [reachOf(rule.targets, subject.target()), reachOfTargetsInPlace(rule.targets, effect)];
  return Math.min(fit, Math.max(...reaches.map((reach) => FIT_OF_REACH[reach])));
}

export interface RuleOutcome {
  finding: Finding;
  /** Whether the rule takes the place of the matrix and the level. If not, it only tightens. */
  decides: boolean;
  lifts?: readonly string[] | undefined;
}

const VERDICT_WORDS = { allow: "allows it", ask: "asks for approval", block: "blocks it" };

export function applyRule(rule: Rule, subject: Subject): RuleOutcome | undefined {
  const { id, verdict, message, next, lifts, stop } = rule.settings;
  const { situation, effect } = subject;
  const fit = fitOf(rule, subject);
  if (fit === FIT.none || (verdict === "allow" && fit !== FIT.exact)) return undefined;
  try {
    if (rule.condition && !rule.condition(situation, effect)) return undefined;
  } catch (error) {
    const because = `The condition of the rule ${id} could not be worked out: ${shorten(messageOf(error))}.`;
    const finding = {
      verdict: stricter("ask", verdict),
      rule: id,
      message: explain(effect, because),
      needsPerson: true,
    };
    return { finding, decides: false };
  }
  if (fit === FIT.possible) {
    const because = `That may include what the rule ${id} covers.${message ? ` ${message}` : ""}`;
    return { finding: { verdict: "ask", rule: id, message: explain(effect, because) }, decides: false };
  }
  return {
    finding: {
      verdict,
      rule: id,
      message: message ?? explain(effect, `The rule ${id} ${VERDICT_WORDS[verdict]}.`),
      next,
      stop,
    },
    decides: fit >= FIT.disputed,
    lifts: fit === FIT.exact ? lifts : undefined,
  };
}
