// What an action costs: the higher of what its proposal declares and what the policy's rules work out.
import { actionsIn, type Effect, isLocalHost, LOCAL_AGENT, messageOf } from "#protocol";
import { type Target, targetOf } from "../match/target.ts";
import type { Question } from "../question.ts";
import { type Finding, shorten } from "./finding.ts";
import { totalCounts } from "./measured-counts.ts";
import type { Policy, Rule, Situation, Subject } from "./model.ts";
import { applyRule } from "./rule.ts";
import { candidateRules } from "./rule-index.ts";
import { situate } from "./situation.ts";

interface Cost {
  amount: number;
  /** The rule that worked it out, or the largest share of it. Absent where the declared cost is higher. */
  rule?: string;
}

interface Costing {
  /** Absent where nothing is declared and no rule speaks. */
  cost?: Cost;
  findings: Finding[];
  observed: Finding[];
}

/** Costs are counted in whole millionths, so that sums are exact. None above 0 becomes 0. */
export const millionths = (amount: number): number => Math.max(Math.round(amount * 1e6), Math.sign(amount));

function highest(costs: (Cost | undefined)[]): Cost | undefined {
  return costs.reduce((top, each) => (each && each.amount > (top?.amount ?? -1) ? each : top), undefined);
}

function total(costs: (Cost | undefined)[]): Cost | undefined {
  const largest = highest(costs);
  const units = costs.reduce((sum, each) => sum + millionths(each?.amount ?? 0), 0);
  return largest && { ...largest, amount: units / 1e6 };
}

const GIVE_AMOUNT =
  "Propose it again with its amount as a number, 0 or more. If it has one, tell the person you work for.";
const WRITE_OUT = "Write each run of the command out, or loop over a list that is written out.";

class Uncounted extends Error {}

/** A rule that cannot say what an action costs blocks it. Asking would not do: an approval would then count as 0. */
function price(rule: Rule, subject: Subject, costing: Costing): Cost | undefined {
  const { id, enforcement, next } = rule.settings;
  const isObserved = enforcement === "observe";
  if (!rule.cost || !applyRule(rule, subject)) return undefined;
  try {
    const each = rule.cost(subject.situation, subject.effect);
    const times = (picksCommands(rule) && each > 0 && subject.effect.times) || 1;
    if (times === "unknown") throw new Uncounted("it may run the command any number of times");
    const amount = (millionths(each) * times) / 1e6;
    if (!isObserved) return { amount, rule: id };
    costing.observed.push({ verdict: "allow", rule: id, message: `The rule ${id} would count a cost of ${amount}.` });
  } catch (error) {
    if (subject.situation.question.recordedCost !== undefined) return undefined;
    costing[isObserved ? "observed" : "findings"].push({
      verdict: "block",
      rule: "limits.cost",
      message: `The rule ${id} could not work out what this costs: ${shorten(messageOf(error))}.`,
      next: next ?? (error instanceof Uncounted ? WRITE_OUT : GIVE_AMOUNT),
    });
  }
  return undefined;
}

const picksCommands = ({ match }: Rule): boolean =>
  Boolean(match.kind ?? match.program ?? match.target ?? match.host ?? match.place);

/** Such a rule sees more in a request than it saw in the command that sends it. */
const readsAction = ({ settings: { when, cost } }: Rule): boolean => /\baction\b/.test(`${when} ${cost}`);

/** Whether it is a request that the gate expected of a command, which has been counted toward limits already. */
export function isPartOfCommand({ proposal, context }: Pick<Question, "proposal" | "context">): boolean {
  return context.traffic?.expected !== undefined && proposal.action.kind === "http" && !proposal.execute;
}

/** A batch costs the sum of its parts, and a shell line that of its commands. For each, the highest rule counts. */
function workOut(situation: Situation, effects: Effect[], costing: Costing): Cost | undefined {
  const { policy, question } = situation;
  const recount = effects === question.measured ? totalCounts(situation) : undefined;
  const parts = actionsIn(question.proposal.action).map((action) => ({
    situation: { ...situation, question: { ...question, proposal: { ...question.proposal, action } } },
    whole: undefined as Cost | undefined,
    commands: new Map<string | undefined, Cost | undefined>(),
  }));
  for (const effect of effects) {
    const part = parts[effect.partIndex ?? 0];
    if (!part) continue;
    let target: Target | undefined;
    const subject = {
      situation: part.situation,
      effect,
      target: () => (target ??= targetOf(effect, question.context)),
    };
    for (const rule of candidateRules(policy.costRules, subject)) {
      if (isPartOfCommand(question) && !readsAction(rule)) continue;
      const cost = price(rule, recount?.(rule, subject) ?? subject, costing);
      if (picksCommands(rule)) part.commands.set(effect.part, highest([part.commands.get(effect.part), cost]));
      else part.whole = highest([part.whole, cost]);
    }
  }
  return total(parts.map(({ whole, commands }) => highest([whole, total([...commands.values()])])));
}

/** Neither a host's own name nor a folder inside the registered workspace gets an agent past a rule. */
function everyReading(question: Question): Question[] {
  const { agent, context, registered = context.workspace } = question;
  const agents = isLocalHost(agent) ? [agent, LOCAL_AGENT] : [agent];
  return [...new Set([context.workspace, registered])].flatMap((workspace) =>
    agents.map((name) => ({ ...question, agent: name, context: { ...context, workspace } })),
  );
}

export function costOf(policy: Policy, question: Question): Costing {
  if (question.elevates) return { findings: [], observed: [] };
  const { cost: declared, budget_limit: limit = Number.POSITIVE_INFINITY } = question.proposal;
  const costing: Costing = { findings: [], observed: [] };
  const readings = policy.costRules.size === 0 ? [] : everyReading(question);
  // A measured change is the predicted one over again, so the two are not added.
  const worked = readings.flatMap((reading) =>
    [reading.effects, reading.measured ?? []].map((effects) => workOut(situate(policy, reading), effects, costing)),
  );
  const cost = highest([
    ...worked,
    ...[declared, question.recordedCost].flatMap((amount) => (amount === undefined ? [] : { amount })),
  ]);
  if (cost && cost.amount > limit) {
    const message = `This costs ${cost.amount}, and the budget is ${limit}.`;
    costing.findings.push({ verdict: "block", rule: "budget_limit", message });
  }
  return { ...costing, cost };
}
