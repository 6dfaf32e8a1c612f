import {
  type Answer,
  answersQueue,
  approvalOrdersQueue,
  consume,
  type ProposalRecord,
  parcel,
  peopleBucket,
  RetryLater,
  refOf,
  type Vote,
  voteStatement,
} from "#bus";
import { approvalTerms } from "#rules";
import type { Dependencies } from "./dependencies.ts";
import type { Judgement } from "./judge.ts";
import { moveTo, type Reaction, type Step } from "./step.ts";

/** Workflow timers run on another machine's clock. An answer that is earlier than this is not believed. */
const CLOCK_SKEW_MS = 30_000;

/** Continues a step whose verdict is ask: the proposal waits for a person. */
export async function hold(_dependencies: Dependencies, step: Step, { policy, question }: Judgement): Promise<Step> {
  const { timeoutSeconds, fallback } = approvalTerms(policy, question);
  const deadline = new Date(question.now.getTime() + timeoutSeconds * 1000).toISOString();
  const pending = moveTo(step.record, "pending", step.record.ruling.next);
  return { ...step, record: { ...pending, approval: { deadline, fallback, counted: [] } } };
}

/** Opens a workflow when a proposal starts to wait, and closes it when something else has ended the wait. */
export const orderWorkflows: Reaction = (before, record) => {
  if (record.state === "pending" && record.approval) {
    return {
      events: [{ type: "requested", data: { deadline: record.approval.deadline } }],
      parcels: [parcel(approvalOrdersQueue, { ...refOf(record), type: "open" })],
    };
  }
  if (before !== "pending" || record.state !== "cancelled") return {};
  return { parcels: [parcel(approvalOrdersQueue, { ...refOf(record), type: "close" })] };
};

/** Acts on what workflows conclude. Anyone who reaches Temporal could forge that, so each claim is checked here. */
export async function serveAnswers({ bus, ledger, keyring }: Dependencies): Promise<void> {
  const people = await bus.store(peopleBucket);

  const validVote = async (answer: Answer, record: ProposalRecord): Promise<Vote | undefined> => {
    const vote = keyring.verify(voteStatement, answer.vote);
    if (vote?.agent !== record.agent || vote.id !== record.id || vote.digest !== record.digest) return undefined;
    const voter = await people.get(vote.voter);
    return voter?.roles.includes("approver") && !voter.revoked ? vote : undefined;
  };

  await consume(bus, answersQueue, async (answer, input) => {
    await ledger.advance(answer, input, async (record) => {
      if (record.state !== "pending") return undefined;
      if (!answer.vote) return afterDeadline(record);
      const vote = await validVote(answer, record);
      if (vote) return afterVote(record, vote);
      return { record: moveTo(record, "rejected", "Its answer could not be verified. Nothing ran; propose it again.") };
    });
  });
}

function afterVote(record: ProposalRecord, { voteId, voter, choice, channel, note }: Vote): Step {
  const approval = record.approval && { ...record.approval, counted: [voteId] };
  const voted = { type: "voted", data: { voter, choice, channel, note, counted: true } } as const;
  const said = note ? `: ${JSON.stringify(note)}` : "";
  if (choice === "reject") {
    const next = `Rejected by ${voter}${said}. Nothing ran. Do not try another way to the same effect.`;
    return { record: { ...moveTo(record, "rejected", next), approval }, events: [voted] };
  }
  const approved = approve(record, `Approved by ${voter}${said}.`);
  return { record: { ...approved, approval }, events: [voted, { type: "approved", data: { by: "votes" } }] };
}

function afterDeadline(record: ProposalRecord): Step | undefined {
  const early = Date.parse(record.approval?.deadline ?? "") - Date.now();
  if (early > CLOCK_SKEW_MS) return undefined;
  if (early > 0) throw new RetryLater(early);
  if (record.approval?.fallback !== "allow") return { record: expire(record) };
  return {
    record: approve(record, "Nobody answered in time, and the policy then allows it."),
    events: [{ type: "approved", data: { by: "fallback" } }],
  };
}

export function expire(record: ProposalRecord): ProposalRecord {
  return moveTo(record, "expired", "Nobody answered in time. Nothing ran. Propose it again with a new id if needed.");
}

function approve(record: ProposalRecord, how: string): ProposalRecord {
  return moveTo(record, "approved", `${how} ${record.execute ? "Wait for its result." : "Run it, then report."}`);
}
