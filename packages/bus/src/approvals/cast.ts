import { randomUUID } from "node:crypto";
import { redact } from "#effects";
import {
  asOf,
  type ChatUser,
  eventSubject,
  lateRefusal,
  type Origin,
  originOfChatUser,
  type ProposalRecord,
  receiptOf,
  recordKey,
  refOf,
  refusalOf,
  requestDigest,
  type Vote,
  type VoteRefusal,
  votedEvent,
  voterOf,
} from "#lifecycle";
import { type Action, type Ballot, type EditPreview, HoldpointError, isoTime, newEvent } from "#protocol";
import { messageTo } from "../bus.ts";
import { ballotsBucket, editPreviewCall, voteStatement, votesQueue } from "../channels/approvals.ts";
import { peopleBucket } from "../channels/identity.ts";
import { LivePolicy } from "../live-policy.ts";
import { Mirror } from "../mirror.ts";
import type { Proposals } from "../proposals.ts";
import type { ServiceContext } from "../service.ts";
import { requestOf } from "./requests.ts";

const COUNTING_MS = 30_000;

type Voting = Pick<ServiceContext, "bus" | "keyring"> & { proposals: Proposals };

export interface VoteResult {
  /** Absent where the vote was counted. */
  refusal?: VoteRefusal;
  /** The request as it stands afterwards. */
  record: ProposalRecord;
}

export class VoteStored extends HoldpointError {
  constructor() {
    const when = "when the approvals service and Temporal are back, or else before the request expires";
    super("unavailable", `Your answer is stored, and will be counted ${when}.`);
  }
}

/**
 * Signs and casts a vote, and waits to learn whether it counted. One that did not is recorded too.
 * Throws `VoteStored` where the vote is stored but nothing has counted it yet.
 */
export async function castVote(
  voting: Voting,
  proposal: ProposalRecord,
  who: { person: string; channel?: string } | ChatUser,
  ballot: Ballot,
  waitMs = COUNTING_MS,
): Promise<VoteResult> {
  const { bus, proposals } = voting;
  const record = await requestOf(proposals, proposal);
  const mirror = await Mirror.shared(bus, peopleBucket);
  if ("person" in who) await mirror.refresh(who.person);
  const people = asOf(mirror.values(), Date.now());
  const origin: Origin =
    "person" in who
      ? { voter: who.person, channel: who.channel ?? ballot.channel ?? "api" }
      : originOfChatUser(people, who);
  const vote: Vote = {
    ...refOf(record),
    ...origin,
    voteId: randomUUID(),
    time: isoTime(),
    choice: ballot.choice,
    digest: ballot.digest ?? impliedDigest(record, origin),
    note: ballot.note && redact(ballot.note),
    confirm: ballot.confirm && redact(ballot.confirm),
    action: ballot.action && (await proposals.vault.seal(ballot.action)),
    grant: ballot.grant,
  };
  // The policy service checks all this again. Checking here keeps strangers from filling the ballot box.
  const policy = await bus.once(LivePolicy, () => LivePolicy.open(bus));
  const refusal = refusalOf(record, vote, voterOf(origin, people, policy.current));
  if (!refusal) return submit(voting, record, vote, waitMs);
  await bus.record(newEvent(votedEvent(vote, refusal), eventSubject(record)));
  return { refusal, record };
}

/** A voter who names no digest may not have seen a revision or another's edit, and is taken to mean the first request. */
function impliedDigest(record: ProposalRecord, { voter }: Origin): string {
  if (record.revised) return record.digest;
  const { edit, proposedDigest = "" } = record.approval ?? {};
  return edit && edit.by !== voter ? proposedDigest : requestDigest(record);
}

async function submit(
  { bus, keyring, proposals }: Voting,
  seen: ProposalRecord,
  vote: Vote,
  waitMs: number,
): Promise<VoteResult> {
  const signed = keyring.sign(voteStatement, vote);
  const ballots = await bus.store(ballotsBucket);
  await ballots.update(recordKey(seen), (box = []) => [
    ...box.filter(({ payload }) => !receiptOf(seen, JSON.parse(payload))),
    signed,
  ]);
  await bus.send(messageTo(votesQueue, { ...refOf(seen), vote: signed }));
  const isOver = (record: ProposalRecord): boolean => record.state !== "pending" || Boolean(receiptOf(record, vote));
  const record = await proposals.waitFor(seen, isOver, waitMs);
  if (!isOver(record)) throw new VoteStored();
  const receipt = receiptOf(record, vote);
  return { record, refusal: receipt ? receipt.refusal : lateRefusal(record) };
}

/** How an edit would be decided. It changes nothing. */
export async function previewEdit(
  { bus, proposals }: Voting,
  record: ProposalRecord,
  action: Action,
): Promise<EditPreview> {
  return bus.call(editPreviewCall, { ...refOf(record), action: await proposals.vault.seal(action) });
}
