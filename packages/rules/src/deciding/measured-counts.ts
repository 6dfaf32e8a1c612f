import type { Effect } from "#protocol";
import { hasTrait, targetOf } from "../match/target.ts";
import type { Rule, Situation, Subject } from "./model.ts";
import { applyRule } from "./rule.ts";

/** Gives the effect as one rule's condition is to see it. */
export type Recount = (rule: Rule, subject: Subject) => Subject;

const isCounted = (effect: Effect): boolean => effect.count !== undefined && !hasTrait(effect, "build-output");

/** A measurement has an effect for each file or table, so a condition sees the total of its kind that its rule matches. */
export function totalCounts(situation: Situation): Recount {
  const { measured = [], context } = situation.question;
  const totals = new Map<string, number>();
  const totalFor = (rule: Rule, kind: Effect["kind"]): number => {
    const unconditional = { ...rule, condition: undefined };
    return measured
      .filter((effect) => effect.kind === kind && isCounted(effect))
      .filter((effect) => applyRule(unconditional, { situation, effect, target: () => targetOf(effect, context) }))
      .reduce((sum, { count = 0 }) => sum + count, 0);
  };
  return (rule, subject) => {
    const { effect } = subject;
    if (!(rule.condition || rule.cost) || !isCounted(effect)) return subject;
    const key = `${effect.kind} ${rule.settings.id}`;
    const count = totals.get(key) ?? totalFor(rule, effect.kind);
    totals.set(key, count);
    return { ...subject, effect: { ...effect, count } };
  };
}
