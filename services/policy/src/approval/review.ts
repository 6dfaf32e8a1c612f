import {
  approvalOf,
  ballotsBucket,
  eventSubject,
  type Keyring,
  lateRefusal,
  momentsAhead,
  nextDue,
  type ProposalRecord,
  receiptOf,
  recordKey,
  type Signed,
  secondsOpen,
  standingApprovals,
  type Vote,
  votedEvent,
  voteStatement,
} from "#bus";
import { type EventBody, isoTime, newEvent, type ProposalRef } from "#protocol";
import type { Dependencies } from "../dependencies.ts";
import type { Step } from "../step.ts";
import { count } from "./count.ts";
import { notice } from "./notice.ts";
import { approve, expire } from "./outcomes.ts";
import { currentTerms, judgeAgain } from "./terms.ts";

/**
 * Counts a request's votes in the order in which they were cast, then does whatever the clock says is due.
 * Nothing here rests on the workflow that asked: votes come from the ballot box, and time from this machine.
 */
export async function review(
  dependencies: Dependencies,
  { vote: signed, ...ref }: ProposalRef & { vote?: Signed<Vote> },
  input: string,
): Promise<{ waitMs?: number }> {
  const { bus, ledger, keyring } = dependencies;
  let record: ProposalRecord | undefined;
  for (let round = 0; ; round++) {
    const step = `${input}/${round}`;
    record = await ledger.advance(ref, step, (current) => nextStep(dependencies, current));
    if (!record?.outbox.some((entry) => entry.input === step)) break;
  }
  if (!record?.approval || record.approval.joined) return {};
  if (record.state === "pending") return { waitMs: Math.max(nextDue(record.approval) - Date.now(), 0) };
  const vote = keyring.verify(voteStatement, signed);
  if (vote && isOn(vote, record) && !receiptOf(record, vote)) {
    await bus.record(newEvent(votedEvent(vote, lateRefusal(record)), eventSubject(record), vote.voteId));
  }
  return {};
}

function isOn(vote: Vote, { agent, id }: ProposalRef): boolean {
  return vote.agent === agent && vote.id === id;
}

async function nextStep(dependencies: Dependencies, record: ProposalRecord): Promise<Step | undefined> {
  const { bus, keyring } = dependencies;
  if (record.state !== "pending" || approvalOf(record).joined) return undefined;
  // Read before the box, so that no vote stored by this time is passed over.
  const now = isoTime();
  const box = (await (await bus.store(ballotsBucket)).get(recordKey(record))) ?? [];
  const votes = box.flatMap((signed) => {
    const vote = keyring.verify(voteStatement, signed);
    return vote ? [{ ...vote, key: signed.key }] : [];
  });
  const uncounted = votes.find((vote) => isOn(vote, record) && !receiptOf(record, vote));
  const pruned = withoutRetired(record, keyring);
  if (pruned) return { record: pruned, parcels: [notice(pruned, "voted")] };
  if (uncounted) return count(dependencies, record, uncounted);
  return now >= approvalOf(record).deadline ? fallBack(dependencies, record) : callOn(record, now);
}

/** The record with each approval lapsed whose key has been retired since, if there is one. */
function withoutRetired(record: ProposalRecord, keyring: Keyring): ProposalRecord | undefined {
  const approval = approvalOf(record);
  const retired = standingApprovals(approval).filter(({ key }) => !keyring.accepts(key));
  if (retired.length === 0) return undefined;
  const receipts = approval.receipts.map((receipt) =>
    retired.includes(receipt) ? { ...receipt, lapsed: true } : receipt,
  );
  return { ...record, approval: { ...approval, receipts } };
}

async function fallBack(dependencies: Dependencies, record: ProposalRecord): Promise<Step> {
  if (approvalOf(record).fallback === "reject") return { record: expire(record) };
  const judgement = await judgeAgain(dependencies, record);
  if (currentTerms(approvalOf(record), judgement).fallback === "reject") return { record: expire(record) };
  return approve(record, judgement, "fallback", "Nobody answered in time, and the policy then allows it.");
}

/** Sends the escalations that are due. After an outage, the reminders that were missed become one. */
function callOn(before: ProposalRecord, now: string): Step | undefined {
  const approval = approvalOf(before);
  const due = momentsAhead(approval).filter(({ at }) => at <= secondsOpen(approval, now));
  if (due.length === 0) return undefined;
  const record = { ...before, approval: { ...approval, notifiedUntil: now } };
  const reached = due.flatMap((moment) => {
    const tier = moment.type === "escalated" && moment.flow.tiers[moment.tier];
    return tier ? [{ ...tier, route: moment.flow.route, tier: moment.tier }] : [];
  });
  if (reached.length === 0) {
    return { record, events: [{ type: "reminded", data: {} }], parcels: [notice(record, "reminder")] };
  }
  const events = reached.map(({ after: _after, ...data }): EventBody => ({ type: "escalated", data }));
  return { record, events, parcels: [notice(record, "escalated", reached)] };
}
