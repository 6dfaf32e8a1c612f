import type { Effect } from "#protocol";
import { readsSecret } from "#protocol";
import { underElevations } from "../elevation/lift.ts";
import { liftedBlocks } from "../elevation/reach.ts";
import { findingOnRequest } from "../elevation/request.ts";
import { hasTrait, type Target, targetOf } from "../match/target.ts";
import { baselineFinding } from "./baseline.ts";
import { builtInFindings, type Totals, totalsOf } from "./built-in-rules.ts";
import { checkAction, checkEffect } from "./envelope-checks.ts";
import { explain, type Finding, strictest } from "./finding.ts";
import { asGrantable } from "./grantable.ts";
import { inherited } from "./inherited.ts";
import { earnedBy } from "./layers.ts";
import { type Recount, totalCounts } from "./measured-counts.ts";
import type { Situation, Subject } from "./model.ts";
import { applyRule } from "./rule.ts";
import { candidateRules } from "./rule-index.ts";
import { forTraffic } from "./traffic.ts";

export interface Judgement {
  findings: Finding[];
  /** From rules that are only observed. */
  observed: Finding[];
}

const PERMISSIVE = "The level permissive records actions and allows them.";

/** The operator's rules, else the baseline; then the built-in rules, which only tighten. */
function applyRules(subject: Subject, totals: Totals, { findings, observed }: Judgement, recount?: Recount): void {
  const elevated = liftedBlocks(subject.situation.question, subject.effect);
  const lifted = [...elevated];
  let decided = false;
  for (const rule of candidateRules(subject.situation.policy.rules, subject)) {
    const outcome = applyRule(rule, recount?.(rule, subject) ?? subject);
    // A condition that failed is no word of the rule's, so it stands.
    if (!outcome || (elevated.includes(rule.settings.id) && !outcome.finding.needsPerson)) continue;
    if (rule.settings.enforcement === "observe") {
      observed.push(outcome.finding);
      continue;
    }
    findings.push(outcome.finding);
    decided ||= outcome.decides;
    lifted.push(...(outcome.lifts ?? []));
  }
  const earned = earnedBy(subject.situation, subject.effect);
  findings.push(...builtInFindings(subject, totals, [...lifted, ...(earned?.lifts ?? [])]));
  if (!decided) findings.push(baselineFinding(subject.situation, subject.effect, earned, elevated));
}

function judgeEffect(situation: Situation, effect: Effect, totals: Totals, recount?: Recount): Judgement {
  const { question, envelope } = situation;
  const judgement: Judgement = { findings: [], observed: [] };
  const { findings } = judgement;
  if (effect.kind === "guard.tamper") {
    const message = explain(effect, "Agents may not change or answer for Holdpoint.");
    findings.push({ verdict: "block", rule: "guard.tamper", message, next: "Ask the person you work for to do this." });
  }
  if (hasTrait(effect, "unread")) {
    const message = explain(effect, "What was not read could do anything, so it is never allowed.");
    findings.push({ verdict: "block", rule: "unread", message, next: effect.safer });
  }
  const refusal = checkEffect(situation, effect);
  if (refusal) findings.push(refusal);

  let target: Target | undefined;
  const subject: Subject = { situation, effect, target: () => (target ??= targetOf(effect, question.context)) };
  if (envelope.level === "permissive") findings.push({ verdict: "allow", rule: "safety.level", message: PERMISSIVE });
  else applyRules(subject, totals, judgement, recount);

  judgement.findings = forTraffic(situation, effect, findings, refusal);
  const grantable =
    strictest(judgement.findings) === "ask" && !judgement.findings.some(({ needsPerson }) => needsPerson);
  if (!grantable || !question.granted?.(asGrantable(effect, judgement.findings))) return judgement;
  const message = explain(effect, "An approver has allowed that for a while.");
  return { ...judgement, findings: [{ verdict: "allow", rule: "standing_grant", message }] };
}

function about(effect: number, finding: Finding): Finding {
  finding.effect = effect;
  return finding;
}

/** Every finding on an action. Each names its effect by its place in the predicted effects and then the measured ones. */
export function judge(situation: Situation): Judgement {
  const { question } = situation;
  if (question.elevates) return { findings: [findingOnRequest(situation.policy, question.elevates)], observed: [] };
  if (!question.elevations?.length) return judgeWithInherited(situation);
  const usual = judgeWithInherited({ ...situation, question: { ...question, elevations: undefined } });
  if (strictest(usual.findings) === "allow") return usual;
  return { ...usual, findings: underElevations(situation, usual.findings, judgeWithInherited(situation).findings) };
}

function judgeWithInherited(situation: Situation): Judgement {
  const own = judgeAsNamed(situation);
  const objections = (each: Situation): Finding[] =>
    judgeAsNamed(each).findings.filter(({ verdict }) => verdict !== "allow");
  const { items } = inherited(situation, objections, ({ effect, rule, verdict }, { envelope }) =>
    [effect, rule, verdict, envelope.level].join(),
  );
  return items.length === 0 ? own : { ...own, findings: [...own.findings, ...items] };
}

/** Rules see each part of a batch as the action that it is. Only the totals of files are those of the whole. */
function byPart(situation: Situation): Situation[] {
  const { question } = situation;
  const { action } = question.proposal;
  if (action.kind !== "batch") return [situation];
  const firstSecret = question.effects.find(readsSecret)?.partIndex ?? Infinity;
  return action.parts.map((part, index) => {
    const secretRead = question.secretRead || index > firstSecret;
    const effects = question.effects.filter(({ partIndex }) => partIndex === index);
    return {
      ...situation,
      question: { ...question, proposal: { ...question.proposal, action: part }, effects, secretRead },
    };
  });
}

function judgeAsNamed(situation: Situation): Judgement {
  const { effects, measured = [], proposal } = situation.question;
  const parts = byPart(situation);
  const all: Judgement = { findings: parts.flatMap(checkAction), observed: [] };
  let index = 0;
  for (const list of [effects, measured]) {
    // Totals are taken apart, since a measured change is the predicted one over again.
    const totals = totalsOf(list);
    const recount = list === measured && list.length > 1 ? totalCounts(situation) : undefined;
    for (const effect of list) {
      const { findings, observed } = judgeEffect(parts[effect.partIndex ?? 0] ?? situation, effect, totals, recount);
      for (const finding of findings) all.findings.push(about(index, finding));
      for (const finding of observed) all.observed.push(about(index, finding));
      index++;
    }
  }
  if (effects.length === 0) {
    all.findings.push({ verdict: "block", rule: "unclassified", message: "The action's effects are not known." });
  }
  if (proposal.approval_required) {
    const message = "The proposal asks for a person's approval.";
    all.findings.push({ verdict: "ask", rule: "approval_required", message, needsPerson: true });
  }
  return all;
}
