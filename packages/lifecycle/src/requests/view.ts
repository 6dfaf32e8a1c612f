import { redactorFor } from "#effects";
import { isoTime, type RequestDetail, type RequestSummary } from "#protocol";
import { audienceOf, type Moment, openTiers, timeline } from "#rules";
import { type ApprovalRecord, approvalOf, factsOf, type ProposalDetail, type ProposalRecord } from "../record.ts";
import { shownFiles } from "./files.ts";
import { requestDigest, secondsOpen, standingApprovals } from "./refusal.ts";

function progress(approval: ApprovalRecord, now: string): RequestSummary["routes"] {
  return approval.flows.map((flow) => {
    const tiers = openTiers(flow, secondsOpen(approval, now));
    const approvals = standingApprovals(approval).filter(({ routes }) => routes?.includes(flow.route));
    const approvedBy = [...new Set(approvals.map(({ voter }) => voter))];
    return { route: flow.route, quorum: flow.quorum, approvedBy, tier: tiers.length - 1, ...audienceOf(tiers) };
  });
}

/** Holds no secret. Its text comes from an agent, so escape it wherever it is shown. */
export function requestSummary(record: ProposalRecord, now: number): RequestSummary {
  const { id, agent, session, state, execute, summary, createdAt } = record;
  const approval = approvalOf(record);
  const { risky, confirm, undo, deadline, fallback, group } = approval;
  const routes = progress(approval, state === "pending" ? isoTime(now) : approval.notifiedUntil);
  return {
    id,
    agent,
    session,
    state,
    execute,
    risky,
    impact: record.execution?.impact,
    system: record.execution?.counts?.system,
    unmeasured:
      execute || record.elevates
        ? record.execution?.unmeasured
        : "The agent runs it itself, so the executor cannot try it first.",
    summary,
    ...record.ruling,
    confirm,
    production:
      approval.production ?? (confirm !== undefined || risky.some(({ traits }) => traits?.includes("production"))),
    undo,
    digest: requestDigest(record),
    createdAt,
    deadline,
    fallback,
    needed: Math.max(0, ...routes.map(({ quorum, approvedBy }) => quorum - approvedBy.length)),
    routes,
    votes: approval.receipts
      .filter(({ refusal }) => !refusal)
      .map(({ voter, choice, channel, time, note, lapsed }) => ({ voter, choice, channel, time, note, lapsed })),
    editedBy: approval.edit?.by,
    original: approval.proposedSummary,
    revised: record.revised,
    elevates: record.elevates,
    group,
    link: `/requests/${encodeURIComponent(id)}?agent=${agent}`,
  };
}

/** With the action exactly as it would run, secrets included. */
export function requestInFull(record: ProposalRecord, detail: ProposalDetail, now: number): RequestDetail {
  const { proposal, context } = detail;
  const files = shownFiles(factsOf(detail), redactorFor(detail.secrets));
  const { action, reason, on_behalf_of: onBehalfOf } = proposal;
  return { ...requestSummary(record, now), action, context, files, reason, onBehalfOf };
}

/** The reminders and escalations that have not been sent. */
export function momentsAhead(approval: ApprovalRecord): Moment[] {
  const sent = secondsOpen(approval, approval.notifiedUntil);
  return timeline(approval.flows, secondsOpen(approval, approval.deadline)).filter(({ at }) => at > sent);
}

/** When a request next needs attention if nobody answers, in milliseconds. */
export function nextDue(approval: ApprovalRecord): number {
  const [next] = momentsAhead(approval);
  return next ? Date.parse(approval.openedAt) + next.at * 1000 : Date.parse(approval.deadline);
}
