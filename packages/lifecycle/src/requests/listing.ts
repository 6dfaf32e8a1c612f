import { isoTime, type ListedRequest } from "#protocol";
import type { Policy } from "#rules";
import { receiptOf, recount } from "../approval/count.ts";
import { approvalOf, type ProposalRecord } from "../record.ts";
import { mayRead } from "./readers.ts";
import { lateRefusal, refusalOf, requestDigest } from "./refusal.ts";
import { requestSummary } from "./view.ts";
import type { Vote } from "./vote.ts";
import { type Person, voterOf } from "./voters.ts";

/** What bears on a request and is not in its record. */
export interface Circumstances {
  now: number;
  policy: Policy;
  people: Person[];
  /** Its ballot box. */
  votes: Vote[];
  agentRevoked: boolean;
}

function barsFor(
  viewers: Person[],
  record: ProposalRecord,
  { now, policy, people, agentRevoked }: Circumstances,
  waiting: Vote[],
): ListedRequest["bars"] {
  const read = viewers.some((person) => mayRead(person, record, now))
    ? undefined
    : "none of its routes has reached you";
  const { name } = viewers.find(({ roles }) => roles.includes("approver")) ?? {};
  if (!name) return { read, answer: "only an approver can answer", approve: "only an approver can answer" };
  const origin = { voter: name, channel: "api" };
  const { agent, id } = record;
  const blank = { ...origin, agent, id, voteId: "", time: isoTime(now), digest: requestDigest(record) };
  const barTo = (choice: "approve" | "reject"): string | undefined =>
    refusalOf(record, { ...blank, choice }, voterOf(origin, people, policy))?.why;
  const own = waiting.findLast(({ voter }) => voter === name)?.choice;
  const stored = own && "your answer is stored, and waits to be counted";
  const answer = barTo("reject") ?? (own === "reject" ? stored : undefined);
  // An undo runs for the operator who ordered it.
  const revoked =
    agentRevoked && !record.undoes ? "its agent has been revoked or has expired, so nothing would run" : undefined;
  return { read, answer, approve: answer ?? stored ?? revoked ?? barTo("approve") };
}

/** A request as it would be counted now. `viewers` are the people for whom one caller stands. */
export function listedRequest(stored: ProposalRecord, viewers: Person[], given: Circumstances): ListedRequest {
  const { now, policy, people, votes, agentRevoked } = given;
  const isPending = stored.state === "pending";
  const record = isPending ? { ...stored, approval: recount(approvalOf(stored), people, policy) } : stored;
  const unseen = votes.filter((vote) => !receiptOf(record, vote));
  const refused = approvalOf(record).receipts.filter(({ refusal }) => refusal);
  const uncounted = [
    ...refused,
    ...unseen.map((vote) => ({ ...vote, refusal: isPending ? undefined : lateRefusal(record) })),
  ];
  const isRevoked = (voter: string): boolean => people.some(({ name, revoked }) => revoked && name === voter);
  const summary = requestSummary(record, now);
  return {
    ...summary,
    votes: summary.votes.map((vote) => ({ ...vote, revoked: isRevoked(vote.voter) || undefined })),
    uncounted: uncounted.map(({ voter, choice, channel, time, note, refusal }) => ({
      voter,
      choice,
      channel,
      time,
      note,
      why: refusal?.why,
    })),
    agentRevoked: agentRevoked || undefined,
    bars: barsFor(viewers, record, given, unseen),
  };
}
