import { type Effect, highestRisk, type Observation, type Reason, type Ruling, type Verdict } from "#protocol";
import { costOf } from "./deciding/cost.ts";
import { type Finding, strictest } from "./deciding/finding.ts";
import { asGrantable } from "./deciding/grantable.ts";
import { judge } from "./deciding/judge.ts";
import type { Policy, Situation } from "./deciding/model.ts";
import { situate } from "./deciding/situation.ts";
import type { Halt, Question } from "./question.ts";

const MOST_REASONS = 20;

const NEXT: Record<Verdict, string> = {
  allow: "Go ahead.",
  ask: "Wait for a person's answer. Do not try it another way; unrelated work can continue.",
  block: "Do not try it another way. If the task needs it, tell the person you work for; unrelated work can continue.",
};

export function allEffects({ effects, measured }: Question): Effect[] {
  return measured ? [...effects, ...measured] : effects;
}

function deciding(findings: Finding[]): Finding[] {
  const verdict = strictest(findings);
  return findings.filter((finding) => finding.verdict === verdict);
}

/** Says nothing twice. A list that must be cut starts with its rarest rules and kinds, so that no crowd hides them. */
function briefly(findings: Finding[], effects: Effect[]): Finding[] {
  if (findings.length < 2) return findings;
  const distinct = [...new Map(findings.toReversed().map((each) => [`${each.rule} ${each.message}`, each])).values()];
  const kept = new Set(distinct);
  const inOrder = findings.filter((finding) => kept.has(finding));
  if (inOrder.length <= MOST_REASONS) return inOrder;
  const alike = new Map<string, Finding[]>();
  for (const finding of inOrder) {
    const key = `${finding.rule} ${effects[finding.effect ?? -1]?.kind}`;
    if (!alike.get(key)?.push(finding)) alike.set(key, [finding]);
  }
  const groups = [...alike.values()].sort((first, second) => first.length - second.length);
  const share = Math.max(1, Math.floor(MOST_REASONS / groups.length));
  return groups.flatMap((group) => group.slice(0, share)).slice(0, 2 * MOST_REASONS);
}

function toReason({ rule, message, effect }: Finding): Reason {
  return effect === undefined ? { rule, message } : { rule, message, effect };
}

function toObservation(finding: Finding): Observation {
  return { ...toReason(finding), verdict: finding.verdict };
}

function nextStep(verdict: Verdict, findings: Finding[], effects: Effect[]): string {
  if (verdict === "allow") return NEXT.allow;
  const advice = findings.find((finding) => finding.next)?.next;
  if (advice && verdict === "block") return advice;
  const safer = findings.map(({ effect = -1 }) => effects[effect]?.safer).find(Boolean);
  return [NEXT[verdict], advice ?? (safer && `A safer way: ${safer}`)].filter(Boolean).join(" ");
}

/** What would have decided with the agent's observed groups enforced, and a permissive level made moderate. */
function tryOut({ policy, question, standing, envelope }: Situation, applied: Finding[]): Finding[] {
  if (!standing.trial && envelope.level !== "permissive") return [];
  const trial = situate(policy, question, standing.trial ?? standing);
  if (trial.envelope.level === "permissive" && envelope.level === "permissive") {
    trial.envelope = { ...trial.envelope, level: "moderate" };
  }
  const { findings, observed } = judge(trial);
  const label = ({ verdict, rule, effect }: Finding): string => `${verdict} ${rule} ${effect}`;
  const known = new Set(applied.map(label));
  const bothAllow = strictest(findings) === "allow" && strictest(applied) === "allow";
  return [...observed, ...(bothAllow ? [] : deciding(findings).filter((finding) => !known.has(label(finding))))];
}

/** The ruling, once a limit has been found to have no room. */
export function halted({ risk, effects, cost, costRule, policy }: Ruling, { rule, message, next }: Halt): Ruling {
  const reasons = [{ rule, message }];
  return { verdict: "block", risk, effects, reasons, next, cost, costRule, policy, memory: { halted: true } };
}

export function decide(policy: Policy, question: Question): Ruling {
  const effects = allEffects(question);
  const risk = highestRisk(effects);
  if (question.halt) {
    const { rule, message, next } = question.halt;
    return { verdict: "block", risk, effects, reasons: [{ rule, message }], next, policy: policy.hash };
  }
  const situation = situate(policy, question);
  const judgement = judge(situation);
  const costing = costOf(policy, question);
  const findings = deciding([...costing.findings, ...judgement.findings]);
  const verdict = strictest(findings);
  const reasons = briefly(findings, effects).map(toReason);
  const ruling: Ruling = {
    verdict,
    risk,
    effects,
    reasons,
    next: nextStep(verdict, findings, effects),
    policy: policy.hash,
  };
  if (costing.cost) ruling.cost = costing.cost.amount;
  if (costing.cost?.rule) ruling.costRule = costing.cost.rule;
  const reliesOn = new Set(judgement.findings.flatMap((finding) => finding.reliesOn ?? []));
  if (reliesOn.size > 0 && verdict !== "block") ruling.reliesOn = [...reliesOn];
  const elevations = new Set(judgement.findings.flatMap((finding) => finding.elevations ?? []));
  if (elevations.size > 0 && verdict !== "block") ruling.elevations = [...elevations];
  const observed = [...judgement.observed, ...costing.observed, ...tryOut(situation, judgement.findings)];
  if (observed.length > 0) ruling.observed = briefly(observed, effects).map(toObservation);
  return ruling;
}

/** The effects that a standing grant must cover for this action to be allowed. Empty when no grant could allow it. */
export function effectsThatAsk(policy: Policy, question: Question): Effect[] {
  const findings = deciding(judge(situate(policy, question)).findings);
  if (question.halt || strictest(findings) !== "ask" || findings.some((finding) => finding.needsPerson)) return [];
  const asking = new Map<number | undefined, Finding[]>();
  for (const finding of findings) if (!asking.get(finding.effect)?.push(finding)) asking.set(finding.effect, [finding]);
  return allEffects(question).flatMap((effect, index) => {
    const own = asking.get(index);
    return own ? [asGrantable(effect, own)] : [];
  });
}
