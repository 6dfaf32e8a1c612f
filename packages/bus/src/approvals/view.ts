import { redact, redactAction, redactorFor } from "#effects";
import { HoldpointError, isoTime, type RequestDetail, type RequestSummary } from "#protocol";
import { audienceOf, type Moment, openTiers, timeline } from "#rules";
import type { ApprovalRecord } from "../channels/approvals.ts";
import type { Proposals } from "../proposals.ts";
import { factsOf, type ProposalRecord } from "../record.ts";
import { shownFiles } from "./files.ts";
import { requestDigest, secondsOpen, standingApprovals } from "./refusal.ts";

export function approvalOf({ id, approval }: ProposalRecord): ApprovalRecord {
  if (approval) return approval;
  throw new HoldpointError("not_found", `${id} was never put to a person. \`holdpoint status\` shows it.`);
}

/** The request that a proposal waits on: its own, or the one that it has joined. */
export async function requestOf(proposals: Proposals, record: ProposalRecord): Promise<ProposalRecord> {
  const { joined } = approvalOf(record);
  return joined ? proposals.get({ agent: record.agent, id: joined }) : record;
}

/** The requests that wait for an answer, oldest first. */
export async function openRequests(proposals: Proposals): Promise<RequestSummary[]> {
  const records = (await proposals.pending()).filter(({ approval }) => !approval?.joined);
  return records.map(requestSummary);
}

function progress(approval: ApprovalRecord, now: string): RequestSummary["routes"] {
  return approval.flows.map((flow) => {
    const tiers = openTiers(flow, secondsOpen(approval, now));
    const approvals = standingApprovals(approval).filter(({ routes }) => routes?.includes(flow.route));
    const approvedBy = [...new Set(approvals.map(({ voter }) => voter))];
    return { route: flow.route, quorum: flow.quorum, approvedBy, tier: tiers.length - 1, ...audienceOf(tiers) };
  });
}

/** Holds no secret. Its text comes from an agent, so escape it wherever it is shown. */
export function requestSummary(record: ProposalRecord): RequestSummary {
  const { id, agent, session, state, execute, summary, createdAt } = record;
  const approval = approvalOf(record);
  const { risky, confirm, deadline, fallback, group } = approval;
  const routes = progress(approval, state === "pending" ? isoTime() : approval.notifiedUntil);
  return {
    id,
    agent,
    session,
    state,
    execute,
    risky,
    impact: record.execution?.impact,
    summary,
    ...record.ruling,
    confirm,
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
    revised: record.revised,
    group,
    link: `/requests/${encodeURIComponent(id)}?agent=${agent}`,
  };
}

/** With the action exactly as it would run, secrets included. For an approver, through the gateway. */
export async function rawRequestDetail(proposals: Proposals, record: ProposalRecord): Promise<RequestDetail> {
  const detail = await proposals.vault.open(record.detail);
  const { proposal, context } = detail;
  const files = shownFiles(factsOf(detail), redactorFor(detail.secrets));
  const { action, reason, on_behalf_of: onBehalfOf } = proposal;
  return { ...requestSummary(record), action, context, files, reason, onBehalfOf };
}

/** With the whole action, unshortened but without its secrets. For chat. */
export async function requestDetail(proposals: Proposals, record: ProposalRecord): Promise<RequestDetail> {
  const raw = await rawRequestDetail(proposals, record);
  return { ...raw, action: redactAction(raw.action), reason: raw.reason && redact(raw.reason) };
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
