import { approvalOf, type ProposalRecord, RetryLater } from "#bus";
import { redactClause } from "#effects";
import { isFinal, type ProposalRef } from "#protocol";
import type { Dependencies } from "../dependencies.ts";
import { moveTo, type Step } from "../step.ts";
import { hold, inherit } from "./hold.ts";
import { overrule } from "./outcomes.ts";
import { ANSWER_KEPT_MS, reseat } from "./seats.ts";
import { judgeAgain } from "./terms.ts";

/** An agent that still waits on the first proposal hears its approval within this, and so keeps it. */
const FIRST_CLAIM_MS = 500;
/** A seat whose record has not appeared by then was left by a crash. */
const SEATING_MS = 60_000;

/** Brings one proposal's seat up to date, and passes its outcome to the proposals that joined it. */
export async function settle(
  dependencies: Dependencies,
  { usedBy, ...ref }: ProposalRef & { usedBy?: string },
  input: string,
): Promise<void> {
  const { bus, ledger } = dependencies;
  const record = await ledger.advance(ref, input, (current) =>
    usedBy && current.state === "approved"
      ? { record: moveTo(current, "cancelled", `Its approval was used by ${usedBy}, which proposed the same action.`) }
      : follow(dependencies, current),
  );
  if (!record || record.state === "pending" || (record.execute && !isFinal(record.state))) return;
  // An answer that the agent may not have heard keeps its seat, for a retry to find.
  const keeps = !record.execute && (record.state === "approved" || record.state === "rejected");
  const until = Date.parse(record.changedAt) + ANSWER_KEPT_MS;
  const followers = await reseat(bus, ref.agent, (seats) => ({
    seats: seats.flatMap((seat) => {
      if (seat.id !== ref.id) return [seat];
      return keeps ? [{ ...seat, joined: undefined, answered: true, until }] : [];
    }),
    result: seats.filter(({ joined }) => joined === ref.id),
  }));
  // The newest is the likeliest to have an agent still waiting on it.
  for (const { id } of followers.reverse()) {
    await ledger.advance({ agent: ref.agent, id }, input, (current) => follow(dependencies, current));
  }
}

async function follow(dependencies: Dependencies, record: ProposalRecord): Promise<Step | undefined> {
  const joined = record.approval?.joined;
  if (record.state !== "pending" || !joined) return undefined;
  const first = await dependencies.proposals.find({ agent: record.agent, id: joined });
  if (!first?.approval) {
    if (Date.now() - Date.parse(record.changedAt) < SEATING_MS) throw new RetryLater(FIRST_CLAIM_MS);
    return askAlone(dependencies, record, joined);
  }
  if (first.state === "cancelled" && !first.approval.approved) return askAlone(dependencies, record, joined);
  if (first.state === "pending" || (record.execute && !isFinal(first.state))) return undefined;
  if (!record.execute && first.approval.approved && !first.approval.edit) return contend(dependencies, record, first);
  const shared = { ...record, result: first.result, approval: { ...approvalOf(record), edit: first.approval.edit } };
  return { record: moveTo(shared, first.state, `It shared the request of ${joined}. ${first.ruling.next}`) };
}

/** One approval serves one run, so one of the proposals that shared the request gets it. */
async function contend(dependencies: Dependencies, record: ProposalRecord, first: ProposalRecord): Promise<Step> {
  const early = Date.parse(first.changedAt) + FIRST_CLAIM_MS - Date.now();
  if (first.state === "approved" && early > 0) throw new RetryLater(early);
  const inherited = await inherit(dependencies, record, first, await judgeAgain(dependencies, record));
  const next = `It shared the request of ${first.id}, whose one approval is used. To run it again, propose it again.`;
  return inherited ?? { record: moveTo(record, "cancelled", next) };
}

/** The request that it joined was withdrawn, so it needs its own. */
async function askAlone(dependencies: Dependencies, record: ProposalRecord, withdrawn: string): Promise<Step> {
  const { bus } = dependencies;
  await reseat(bus, record.agent, (seats) => ({ seats: seats.filter(({ id }) => id !== withdrawn), result: null }));
  const judgement = await judgeAgain(dependencies, record);
  const { verdict, next } = judgement.ruling;
  if (verdict !== "ask") return overrule({ record }, verdict === "allow" ? "allowed" : "blocked", judgement);
  return hold(dependencies, { record: moveTo(record, "pending", redactClause(next, judgement.hide)) }, judgement);
}
