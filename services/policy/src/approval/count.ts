import {
  type ApprovalRecord,
  approvalOf,
  type Person,
  type ProposalRecord,
  peopleBucket,
  type Receipt,
  refusalOf,
  secondsOpen,
  standingApprovals,
  type Vote,
  type VoteRefusal,
  votedEvent,
  voterOf,
} from "#bus";
import { HoldpointError } from "#protocol";
import { approversOn, type Policy, type Turn } from "#rules";
import type { Dependencies } from "../dependencies.ts";
import type { Judgement } from "../judge.ts";
import { moveTo, type Step } from "../step.ts";
import { applyEdit } from "./edit.ts";
import { notice } from "./notice.ts";
import { andThen, approve, quoted } from "./outcomes.ts";
import { giveGrant } from "./standing-grants.ts";
import { currentTerms, judgeAgain } from "./terms.ts";

type VerifiedVote = Vote & Pick<Receipt, "key">;

/** Gives one vote its receipt, under the policy and the people as they are now. */
export async function count(dependencies: Dependencies, before: ProposalRecord, vote: VerifiedVote): Promise<Step> {
  const [judgement, people] = await Promise.all([
    judgeAgain(dependencies, before),
    dependencies.bus.store(peopleBucket).then((store) => store.values()),
  ]);
  const approval = recount(currentTerms(approvalOf(before), judgement), people, judgement.policy);
  const record = { ...before, approval };
  const refusal = refusalOf(record, vote, voterOf(vote, people, judgement.policy));
  if (refusal) return withReceipt(record, vote, refusal);
  const counted = withReceipt(record, vote);
  try {
    return andThen(counted, await act(dependencies, counted.record, vote, judgement, people));
  } catch (error) {
    if (!(error instanceof HoldpointError) || error.code !== "invalid_request") throw error;
    return withReceipt(record, vote, { code: "refused", why: error.message.replace(/\.$/, "") });
  }
}

function withReceipt(record: ProposalRecord, vote: VerifiedVote, refusal?: VoteRefusal): Step {
  const { voteId, voter, channel, user, choice, time, note, key } = vote;
  const approval = approvalOf(record);
  const receipts = [...approval.receipts, { voteId, voter, channel, user, choice, time, note, key, refusal }];
  return { record: { ...record, approval: { ...approval, receipts } }, events: [votedEvent(vote, refusal)] };
}

async function act(
  dependencies: Dependencies,
  before: ProposalRecord,
  vote: Vote,
  judgement: Judgement,
  people: Person[],
): Promise<Step> {
  if (vote.choice === "modify") return applyEdit(dependencies, before, vote);
  if (vote.choice === "reject") {
    const next = `Rejected by ${vote.voter}${quoted(vote.note)}. Nothing ran. Do not try another way to the same effect.`;
    return { record: moveTo(before, "rejected", next) };
  }
  const approval = recount(approvalOf(before), people, judgement.policy);
  const record = { ...before, approval };
  if (vote.grant) await giveGrant(dependencies, record, { ...vote, grant: vote.grant }, judgement);
  const turns = standingApprovals(approval).flatMap((receipt) => turnOf(approval, receipt, people, judgement.policy));
  const isMet = approval.flows.every((flow) => approversOn(flow, turns, approval.requesters).length >= flow.quorum);
  if (!isMet) return { record, parcels: [notice(record, "voted")] };
  const who = standingApprovals(approval).map(({ voter, note }) => voter + quoted(note));
  return approve(record, judgement, "votes", `Approved by ${who.join(" and ")}.`);
}

function turnOf(approval: ApprovalRecord, receipt: Receipt, people: Person[], policy: Policy): Turn[] {
  const voter = voterOf(receipt, people, policy);
  return voter ? [{ voter, at: secondsOpen(approval, receipt.time) }] : [];
}

/** Notes the routes on which each approval counts. One whose voter has since lost the right lapses. */
function recount(approval: ApprovalRecord, people: Person[], policy: Policy): ApprovalRecord {
  const standing = standingApprovals(approval);
  const receipts = approval.receipts.map((receipt) => {
    if (!standing.includes(receipt)) return receipt;
    const turns = turnOf(approval, receipt, people, policy);
    const flows = approval.flows.filter((flow) => approversOn(flow, turns, approval.requesters).length > 0);
    return { ...receipt, routes: flows.map(({ route }) => route), lapsed: flows.length === 0 || undefined };
  });
  return { ...approval, receipts };
}
