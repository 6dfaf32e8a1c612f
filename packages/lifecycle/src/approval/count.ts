import { HoldpointError } from "#protocol";
import { approversOn, type Policy, type Turn } from "#rules";
import { amend, type Draft, emit, moveTo, order } from "../draft.ts";
import { startElevation } from "../elevation/start.ts";
import { type Judgement, judge } from "../judge.ts";
import { type ApprovalRecord, approvalOf, type ProposalRecord } from "../record.ts";
import { refusalOf, secondsOpen, standingApprovals, votedEvent } from "../requests/refusal.ts";
import type { Receipt, VerifiedVote, Vote, VoteRefusal } from "../requests/vote.ts";
import { type Person, voterOf } from "../requests/voters.ts";
import { need } from "../world.ts";
import { approve, quoted } from "./approve.ts";
import { applyEdit } from "./edit.ts";
import { giveImpliedGrants } from "./implied-grants.ts";
import { notice } from "./notice.ts";
import { giveGrant } from "./standing-grants.ts";
import { currentTerms } from "./terms.ts";

export function receiptOf({ approval }: ProposalRecord, { voteId }: Vote): Receipt | undefined {
  return approval?.receipts.find((receipt) => receipt.voteId === voteId);
}

/** A rejection goes first: while votes wait, its voter cannot know of an approval that is stored before it. */
export function firstUncounted(record: ProposalRecord, votes: VerifiedVote[]): VerifiedVote | undefined {
  const open = votes.filter((vote) => vote.agent === record.agent && vote.id === record.id && !receiptOf(record, vote));
  return open.find(({ choice }) => choice === "reject") ?? open[0];
}

/** Gives one vote its receipt, under the policy and the people as they are now. */
export function countVote(before: Draft, votes: VerifiedVote[]): Draft | undefined {
  if (approvalOf(before.record).joined) return undefined;
  const vote = firstUncounted(before.record, votes);
  const pruned = withoutRetired(before);
  if (pruned || !vote) return pruned;
  const people = need(before.world, "people", {});
  const judgement = judge(before);
  const terms = currentTerms(approvalOf(before.record), judgement);
  const draft = amend(before, { approval: recount(terms, people, judgement.policy) });
  const refusal = refusalOf(draft.record, vote, voterOf(vote, people, judgement.policy));
  if (refusal) return withReceipt(draft, vote, refusal);
  try {
    return act(withReceipt(draft, vote), vote, judgement, people);
  } catch (error) {
    if (!(error instanceof HoldpointError) || error.code !== "invalid_request") throw error;
    return withReceipt(draft, vote, { code: "refused", why: error.message.replace(/\.$/, "") });
  }
}

/** Lets each approval lapse whose key has been retired since, if there is one. */
function withoutRetired(draft: Draft): Draft | undefined {
  const approval = approvalOf(draft.record);
  const retired = standingApprovals(approval).filter(({ key }) => !draft.world.acceptsKey(key));
  if (retired.length === 0) return undefined;
  const receipts = approval.receipts.map((each) => (retired.includes(each) ? { ...each, lapsed: true } : each));
  const pruned = amend(draft, { approval: { ...approval, receipts } });
  return order(pruned, notice(pruned.record, "voted"));
}

function withReceipt(draft: Draft, vote: VerifiedVote, refusal?: VoteRefusal): Draft {
  const { voteId, voter, channel, user, choice, time, note, key } = vote;
  const approval = approvalOf(draft.record);
  const receipts = [...approval.receipts, { voteId, voter, channel, user, choice, time, note, key, refusal }];
  return emit(amend(draft, { approval: { ...approval, receipts } }), votedEvent(vote, refusal));
}

function act(before: Draft, vote: Vote, judgement: Judgement, people: Person[]): Draft {
  if (vote.choice === "modify") return applyEdit(before, vote);
  if (vote.choice === "reject") {
    const next = `Rejected by ${vote.voter}${quoted(vote.note)}. Nothing ran. Do not try another way to the same effect.`;
    return moveTo(before, "rejected", next);
  }
  const approval = recount(approvalOf(before.record), people, judgement.policy);
  const counted = amend(before, { approval });
  const draft = vote.grant
    ? giveGrant(counted, vote, vote.grant, judgement)
    : giveImpliedGrants(counted, vote, judgement);
  const turns = standingApprovals(approval).flatMap((receipt) => turnOf(approval, receipt, people, judgement.policy));
  const isMet = approval.flows.every((flow) => approversOn(flow, turns, approval.requesters).length >= flow.quorum);
  if (!isMet) return order(draft, notice(draft.record, "voted"));
  const who = standingApprovals(approval).map(({ voter, note }) => voter + quoted(note));
  const how = `Approved by ${who.join(" and ")}.`;
  return draft.record.elevates ? startElevation(draft, judgement, how) : approve(draft, judgement, "votes", how);
}

function turnOf(approval: ApprovalRecord, receipt: Receipt, people: Person[], policy: Policy): Turn[] {
  const voter = voterOf(receipt, people, policy);
  return voter ? [{ voter, at: secondsOpen(approval, receipt.time) }] : [];
}

/** Notes the routes on which each approval counts. One whose voter has since lost the right lapses. */
export function recount(approval: ApprovalRecord, people: Person[], policy: Policy): ApprovalRecord {
  const standing = standingApprovals(approval);
  const receipts = approval.receipts.map((receipt) => {
    if (!standing.includes(receipt)) return receipt;
    const turns = turnOf(approval, receipt, people, policy);
    const flows = approval.flows.filter((flow) => approversOn(flow, turns, approval.requesters).length > 0);
    return { ...receipt, routes: flows.map(({ route }) => route), lapsed: flows.length === 0 || undefined };
  });
  return { ...approval, receipts };
}
