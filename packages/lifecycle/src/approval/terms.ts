import { bindingOf, type Redactor, redactClause, redactRuling } from "#effects";
import { canonicalJson, describePlace, type Effect, isoTime, MOST_LISTED, RISKS, sha256 } from "#protocol";
import { requestTerms, undoOutlook, withoutEchoes } from "#rules";
import type { Draft } from "../draft.ts";
import type { Judgement } from "../judge.ts";
import type { ApprovalRecord, ProposalRecord } from "../record.ts";

const LONGEST_CONFIRMATION = 80;

const shortHash = (value: object): string => sha256(canonicalJson(value)).slice(0, 32);

/** Identifies an action by its digest, files and place alone, so that an edit is recognised when the agent proposes it. */
export function actionKey({ digest, session }: ProposalRecord, { question }: Judgement): string {
  const bound = question.effects.flatMap(({ instructions, place: { context, profile } = {} }) =>
    instructions || context || profile ? [`${instructions} ${context} ${profile}`] : [],
  );
  return shortHash({ digest, session, for: question.proposal.on_behalf_of, bound: [...new Set(bound)].sort() });
}

/** Something that can be typed: a long or odd target gives way to its last words. */
function confirmationOf({ target, program, kind }: Effect, hide: Redactor): string {
  const name = redactClause(target === "unknown" ? (program ?? kind) : target, hide);
  const typable = name.replace(/[^ -~]+/g, " ").trim();
  return typable.slice(-LONGEST_CONFIRMATION).trim() || kind;
}

/** The terms on which a proposal waits from now on. Whatever was said about an action that an edit replaced lapses. */
export function freshApproval({ world, record }: Draft, judgement: Judgement): ApprovalRecord {
  const { policy, question, ruling, hide } = judgement;
  const { timeoutSeconds, fallback, flows, critical, production, ...terms } = requestTerms(policy, question);
  const asking = withoutEchoes(terms.asking, question.measured);
  // The reasons start with the rarest, which a long list of like effects must not push out of sight.
  const named = ruling.reasons.flatMap(({ effect = -1 }) => ruling.effects[effect] ?? []);
  const inOrder =
    asking.length > MOST_LISTED.risky
      ? [...new Set([...named.filter((each) => asking.includes(each)), ...asking])]
      : asking;
  const riskiestFirst = inOrder.toSorted((a, b) => RISKS.indexOf(b.risk) - RISKS.indexOf(a.risk));
  const openedAt = isoTime(question.now.getTime());
  const requesters = [question.proposal.on_behalf_of, world.agent.actsFor];
  return {
    edit: record.approval?.edit,
    proposedDigest: record.approval?.proposedDigest,
    proposedSummary: record.approval?.proposedSummary,
    receipts: record.approval?.receipts.map((receipt) => ({ ...receipt, lapsed: true })) ?? [],
    openedAt,
    notifiedUntil: openedAt,
    deadline: isoTime(question.now.getTime() + timeoutSeconds * 1000),
    fallback,
    flows,
    requesters: requesters.flatMap((name) => name ?? []),
    risky: redactRuling({ ...ruling, reasons: [], effects: riskiestFirst.slice(0, MOST_LISTED.risky) }, hide).effects,
    confirm: critical && confirmationOf(critical, hide),
    production,
    undo: undoOutlook(policy, question, ruling, record.execution),
    group: shortHash({
      agent: record.agent,
      production: production || undefined,
      like: [
        ...new Set(
          asking.map(({ kind, risk, program, place }) => `${kind} ${risk} ${program} ${describePlace(place)}`),
        ),
      ].sort(),
      routes: flows.map(({ route }) => route),
      rules: [...new Set(ruling.reasons.map(({ rule }) => rule))].sort(),
    }).slice(0, 8),
    // Two rehearsals of one action can differ in detail. Only the one that people saw is ever applied.
    key: shortHash({
      action: actionKey(record, judgement),
      asking: asking.map(({ kind, target, risk, count }) => [kind, target, risk, count]),
      binding: bindingOf(question.effects),
      flows,
      fallback,
    }),
  };
}

/** A waiting request's terms under the policy now in force. Its deadline stays, and its fallback never loosens. */
export function currentTerms(approval: ApprovalRecord, { policy, question, ruling, hide }: Judgement): ApprovalRecord {
  if (ruling.verdict !== "ask") return approval;
  const { flows, fallback, critical, production } = requestTerms(policy, question);
  return {
    ...approval,
    flows,
    production,
    fallback: fallback === "allow" ? approval.fallback : "reject",
    confirm: critical && confirmationOf(critical, hide),
  };
}
