import type { Effect } from "#protocol";
import { costOf, millionths } from "../deciding/cost.ts";
import { restrictingLayers } from "../deciding/inherited.ts";
import type { Policy } from "../deciding/model.ts";
import { type Layer, titleOf } from "../deciding/standing.ts";
import { expandKinds } from "../match/kinds.ts";
import { hasTrait } from "../match/target.ts";
import type { Question } from "../question.ts";
import type { Allowance } from "../schema/limits.ts";
import { describeDuration } from "./duration.ts";

/** One count that a proposal adds to. */
export interface Meter {
  /** Leaves the maximum out, so that changing a limit keeps what has been used of it. */
  id: string;
  rule: string;
  /** The limit in words. */
  title: string;
  /** Whole numbers, so that sums are exact. `age` measures the account's age in milliseconds instead. */
  amount: number | "age";
  max: number;
  /** Without one, nothing is ever forgotten. */
  periodMs?: number;
  /** Set by a group that is only observed. */
  observed: boolean;
}

/** The meters that are kept together in one account, and so change together. */
export interface Charge {
  account: string[];
  meters: Meter[];
}

const DEFAULT_REPEATED_FAILURES = 3;

export const countsCost = ({ id }: Meter): boolean => id.startsWith("cost");

/** Proposals with no session id share one session. */
export function sessionAccount(agent: string, session = ""): string[] {
  return ["session", agent, session];
}

export function lowestLimit(
  layers: readonly Layer[],
  name: "maxIterations" | "maxRuntime" | "maxCost",
): number | undefined {
  const values = layers.flatMap(({ settings }) => settings.limits?.[name] ?? []);
  return values.length > 0 ? Math.min(...values) : undefined;
}

/** How many like failures in a row pause a session of this agent, if any number does. */
export function failureLimit(policy: Policy, agent: string): number | undefined {
  const { envelope } = policy.standing(agent);
  const enforced = limitingLayers(policy, agent).filter(({ observed }) => !observed);
  const values = enforced.flatMap(({ layer }) => layer.settings.limits?.maxRepeatedFailures ?? []);
  if (values.length === 0) return envelope.level === "permissive" ? undefined : DEFAULT_REPEATED_FAILURES;
  return values.some((value) => value > 0) ? Math.min(...values.filter((value) => value > 0)) : undefined;
}

function limitingLayers(policy: Policy, agent: string): { layer: Layer; observed: boolean }[] {
  return restrictingLayers(policy, agent).filter(({ layer }) => layer.settings.limits);
}

/** What every proposal uses of its session, whatever its verdict. */
export function visitMeters(policy: Policy, agent: string): Meter[] {
  return limitingLayers(policy, agent).flatMap(({ layer, observed }) => {
    const { maxIterations, maxRuntime } = layer.settings.limits ?? {};
    const meters: Meter[] = [];
    if (maxIterations !== undefined) {
      const title = `${maxIterations} actions in one session`;
      meters.push({ id: "iterations", rule: "limits.maxIterations", title, amount: 1, max: maxIterations, observed });
    }
    if (maxRuntime !== undefined) {
      const title = `${describeDuration(maxRuntime * 1000)} for one session`;
      meters.push({ id: "runtime", rule: "limits.maxRuntime", title, amount: "age", max: maxRuntime * 1000, observed });
    }
    return meters;
  });
}

function sessionCostMeters(policy: Policy, { agent, proposal: { budget_limit } }: Question, cost: number): Meter[] {
  const meter = (rule: string, max: number, observed = false): Meter => {
    const title = `a cost of ${max} in one session`;
    return { id: "cost", rule, title, amount: millionths(cost), max: millionths(max), observed };
  };
  const meters = limitingLayers(policy, agent).flatMap(({ layer, observed }) => {
    const max = layer.settings.limits?.maxCost;
    return max === undefined ? [] : [meter("limits.maxCost", max, observed)];
  });
  // A cost is counted even with no limit, since a later proposal may bring one.
  if (budget_limit !== undefined || cost > 0)
    meters.push(meter("budget_limit", budget_limit ?? Number.POSITIVE_INFINITY));
  return meters;
}

function countsByKind(effects: readonly Effect[], least: number): Map<string, number> {
  const counts = new Map<string, number>();
  for (const effect of effects) {
    // What happens on another machine is never among what is measured here.
    const key = hasTrait(effect, "elsewhere") && effect.kind.startsWith("filesystem.") ? "elsewhere" : effect.kind;
    counts.set(key, (counts.get(key) ?? 0) + Math.max(effect.count ?? 1, least));
  }
  return counts;
}

/** A measured change is the predicted one over again, so of each kind the larger count is taken. */
function amountOf({ kind, maxCost }: Allowance, { effects, measured = [] }: Question, cost: number): number {
  const kinds = kind && expandKinds(kind);
  const isCovered = (effect: Effect): boolean => !kinds || kinds.includes(effect.kind);
  const counts = countsByKind(effects.filter(isCovered), 1);
  const changes = measured.filter((effect) => isCovered(effect) && !hasTrait(effect, "build-output"));
  for (const [key, count] of countsByKind(changes, 0)) counts.set(key, Math.max(count, counts.get(key) ?? 0));
  const total = [...counts.values()].reduce((sum, count) => sum + count, 0);
  if (total === 0) return 0;
  if (maxCost !== undefined) return millionths(cost);
  return kinds ? total : 1;
}

function allowanceMeters(
  key: "rates" | "budgets",
  layer: Layer,
  observed: boolean,
  question: Question,
  cost: number,
): Meter[] {
  return (layer.settings.limits?.[key] ?? []).flatMap((allowance) => {
    const amount = amountOf(allowance, question, cost);
    if (amount === 0) return [];
    const { kind, max, maxCost = 0, per } = allowance;
    const what = kind?.toSorted().join(" or ") ?? "actions";
    const whose = key === "rates" ? "each agent" : layer.kind === "policy" ? "all agents together" : titleOf(layer);
    return {
      id: `${max === undefined ? "cost of " : ""}${what} per ${per}`,
      rule: `limits.${key}`,
      title: `${max ?? `a cost of ${maxCost} for`} ${what} in ${describeDuration(per * 1000)} for ${whose}`,
      amount,
      max: max ?? millionths(maxCost),
      periodMs: per * 1000,
      observed,
    };
  });
}

/** What an action uses once it may go ahead, from the most private account to the most shared. Usually nothing. */
export function chargesFor(policy: Policy, question: Question): Charge[] {
  const { agent, proposal } = question;
  const layers = limitingLayers(policy, agent);
  const cost = costOf(policy, question).cost?.amount ?? 0;
  if (layers.length === 0 && cost === 0 && proposal.budget_limit === undefined) return [];
  return [
    { account: sessionAccount(agent, proposal.session), meters: sessionCostMeters(policy, question, cost) },
    {
      account: ["rates", agent],
      meters: layers.flatMap(({ layer, observed }) => allowanceMeters("rates", layer, observed, question, cost)),
    },
    ...layers.toReversed().map(({ layer, observed }) => ({
      account: ["budgets", layer.kind, layer.name],
      meters: allowanceMeters("budgets", layer, observed, question, cost),
    })),
  ].filter(({ meters }) => meters.length > 0);
}

export function onCostOnly(charges: Charge[]): Charge[] {
  return charges
    .map(({ account, meters }) => ({ account, meters: meters.filter(countsCost) }))
    .filter(({ meters }) => meters.length > 0);
}

/** What is left to take for an action's measured effects, once its predicted ones have been charged. */
export function surplusCharges(policy: Policy, question: Question): Charge[] {
  const predicted = chargesFor(policy, { ...question, measured: undefined }).flatMap(({ meters }) => meters);
  const paid = new Map(predicted.map(({ id, amount }) => [id, Number(amount)]));
  return chargesFor(policy, question).flatMap(({ account, meters }) => {
    const left = meters.map((meter) => ({ ...meter, amount: Number(meter.amount) - (paid.get(meter.id) ?? 0) }));
    const owed = left.filter(({ amount }) => amount > 0);
    return owed.length > 0 ? [{ account, meters: owed }] : [];
  });
}

/** Every account that a proposal of this session can be charged to. */
export function accountsOf(policy: Policy, agent: string, session?: string): string[][] {
  const budgets = limitingLayers(policy, agent).map(({ layer }) => ["budgets", layer.kind, layer.name]);
  return [sessionAccount(agent, session), ...(budgets.length > 0 ? [["rates", agent], ...budgets] : [])];
}
