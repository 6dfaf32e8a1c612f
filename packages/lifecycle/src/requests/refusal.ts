import { CHAT_PLATFORMS, type EventBody, type State, sha256 } from "#protocol";
import { barToAnswering, barToApproving, type Turn, type Voter } from "#rules";
import type { ApprovalRecord, ProposalRecord } from "../record.ts";
import type { Receipt, Vote, VoteRefusal } from "./vote.ts";

const MOST_EDITS = 10;
const NEEDS_CONFIRMATION: readonly string[] = ["web", ...CHAT_PLATFORMS];

/** What a vote is bound to: the action, its context, its files and place as last seen, and a rehearsal's changes. */
export function requestDigest({ digest, execution, revised }: ProposalRecord): string {
  const seen = revised ? sha256(`${digest}/revision ${revised.times}`) : digest;
  return execution?.changeDigest ? sha256(`${seen}/${execution.changeDigest}`) : seen;
}

export function secondsOpen({ openedAt }: Pick<ApprovalRecord, "openedAt">, time: string): number {
  return (Date.parse(time) - Date.parse(openedAt)) / 1000;
}

export function standingApprovals({ receipts }: ApprovalRecord): Receipt[] {
  return receipts.filter(({ choice, refusal, lapsed }) => choice === "approve" && !refusal && !lapsed);
}

export function approversOf(approval: ApprovalRecord): string[] {
  return [...new Set(standingApprovals(approval).map(({ voter }) => voter))];
}

const ENDINGS: Partial<Record<State, string>> = {
  expired: "it expired before this answer",
  cancelled: "it was already cancelled",
  blocked: "the policy has blocked it",
  rejected: "it was already rejected",
};

export function lateRefusal({ state, approval }: ProposalRecord): VoteRefusal {
  const last = approval?.receipts.findLast(({ refusal, lapsed }) => !refusal && !lapsed);
  const verb = last && { approve: "approved", reject: "rejected", modify: "edited" }[last.choice];
  const byVote = last && state !== "expired" && state !== "cancelled" && state !== "blocked";
  const ending = byVote ? `it was already ${verb} by ${last.voter}` : (ENDINGS[state] ?? "it no longer waits");
  return { code: "late", why: `${ending} (its state is ${state})` };
}

/** Why a vote does not count on a request as it stands, if it does not. `voter` is absent for one with no right to vote. */
export function refusalOf(record: ProposalRecord, vote: Vote, voter: Voter | undefined): VoteRefusal | undefined {
  const { approval } = record;
  if (!voter) return { code: "unauthorised", why: "you are not an approver here; an operator can add you" };
  if (record.state !== "pending" || !approval) return lateRefusal(record);
  if (vote.time > approval.deadline) return { code: "late", why: "it expired before this answer" };
  const turn: Turn = { voter, at: secondsOpen(approval, vote.time) };
  const bars = approval.flows.map((flow) =>
    vote.choice === "approve" ? barToApproving(flow, turn, approval.requesters) : barToAnswering(flow, turn),
  );
  if (bars.every(Boolean)) return { code: "unauthorised", why: bars.join("; ") };
  // A rejection stands whatever has changed, so that an edit cannot outrun it.
  if (vote.choice === "reject") return undefined;
  if (vote.digest !== requestDigest(record)) {
    const how = record.revised
      ? ", since its files, its place or its preview have changed, and approve it with its digest"
      : "";
    return { code: "changed", why: `the action is not the one that you saw; read it again${how}` };
  }
  return vote.choice === "modify" ? editRefusal(approval) : approvalRefusal(approval, vote, turn);
}

function editRefusal({ receipts }: ApprovalRecord): VoteRefusal | undefined {
  const edits = receipts.filter(({ choice, refusal }) => choice === "modify" && !refusal).length;
  if (edits >= MOST_EDITS)
    return { code: "refused", why: `it was edited ${edits} times already; approve or reject it` };
  return undefined;
}

function approvalRefusal(approval: ApprovalRecord, vote: Vote, turn: Turn): VoteRefusal | undefined {
  const earlier = standingApprovals(approval).findLast(({ voter }) => voter === turn.voter.name);
  // An escalation can open a further route to someone who has approved on another.
  const then = earlier && { ...turn, at: secondsOpen(approval, earlier.time) };
  const adds = approval.flows.some((flow) => then && barToAnswering(flow, then) && !barToAnswering(flow, turn));
  if (earlier && !adds) {
    return {
      code: "repeated",
      why: `you already approved it (through ${earlier.channel}), and one person counts once`,
    };
  }
  const mustConfirm = vote.confirm !== undefined || NEEDS_CONFIRMATION.includes(vote.channel);
  if (approval.confirm && mustConfirm && vote.confirm?.trim() !== approval.confirm) {
    return {
      code: "unconfirmed",
      why: `it is dangerous and in production, so confirm it by typing ${approval.confirm}`,
    };
  }
  return undefined;
}

export function votedEvent({ voter, choice, channel, note }: Vote, refusal?: VoteRefusal): EventBody {
  return { type: "voted", data: { voter, choice, channel, note, counted: !refusal, why: refusal?.why } };
}
