import {
  ballotsBucket,
  type Delivery,
  editPreviewCall,
  grantPreviewCall,
  messageTo,
  reviewsQueue,
  type Settlement,
  type Signed,
  settlementsQueue,
  voteStatement,
} from "#bus";
import {
  editPreview,
  eventSubject,
  grantPreview,
  lateRefusal,
  momentsAhead,
  nextDue,
  type ProposalRecord,
  receiptOf,
  recordKey,
  requestSummary,
  type Vote,
  votedEvent,
} from "#lifecycle";
import { newEvent, type ProposalRef, sha256 } from "#protocol";
import type { Progress } from "#workflows";
import { updateSlot } from "./commands.ts";
import type { Dependencies } from "./dependencies.ts";
import type { Ledger } from "./ledger.ts";
import { inWorld } from "./world.ts";

export async function serveApprovals(dependencies: Dependencies, ledger: Ledger): Promise<void> {
  const { bus, proposals } = dependencies;
  bus.answer(editPreviewCall, async ({ action, ...ref }) => {
    const record = await proposals.get(ref);
    return inWorld(dependencies, ref, (world) => editPreview(record, action, world));
  });
  bus.answer(grantPreviewCall, async ({ bounds, ...ref }) => {
    const record = await proposals.get(ref);
    return inWorld(dependencies, ref, (world) => grantPreview(record, bounds, world));
  });
  await ledger.serve(settlementsQueue, (message, delivery) => settle(dependencies, ledger, message, delivery));
  await ledger.serve(reviewsQueue, (message, delivery) => review(dependencies, ledger, message, delivery));
}

/**
 * Counts a request's stored votes, then does whatever the clock says is due.
 * Nothing here rests on the workflow that asked: votes come from the ballot box, and time from this machine.
 */
async function review(
  { bus, keyring }: Dependencies,
  ledger: Ledger,
  { vote: signalled, ...ref }: ProposalRef & { vote?: Signed<Vote> },
  { id, isRepeat }: Delivery,
): Promise<Progress> {
  // Taken before the box is read, so that no vote stored by this time is passed over.
  const readAt = Date.now();
  const box = (await (await bus.store(ballotsBucket)).get(recordKey(ref))) ?? [];
  const votes = box.flatMap((signed) => {
    const vote = keyring.verify(voteStatement, signed);
    return vote ? [{ ...vote, key: signed.key }] : [];
  });
  for (let round = 0; (await ledger.apply(ref, { id: `${id}/${round}`, isRepeat }, { type: "vote", votes })).moved; )
    round++;
  const { record } = await ledger.apply(ref, { id: `${id}/tick`, isRepeat }, { type: "tick", votes, readAt });
  if (!record?.approval || record.approval.joined) return {};
  const vote = keyring.verify(voteStatement, signalled);
  if (record.state !== "pending" && vote && recordKey(vote) === recordKey(ref) && !receiptOf(record, vote)) {
    await bus.record(newEvent(votedEvent(vote, lateRefusal(record)), eventSubject(record), vote.voteId));
  }
  return progressOf(record);
}

function progressOf(record: ProposalRecord): Progress {
  const { state, summary, deadline, needed, routes } = requestSummary(record, Date.now());
  const standing = { state, summary, deadline, needed, routes };
  if (state !== "pending" || !record.approval) return { standing };
  const [moment] = momentsAhead(record.approval);
  const next = moment ? (moment.type === "escalated" ? "escalation" : "reminder") : "deadline";
  return { standing, next, waitMs: Math.max(nextDue(record.approval) - Date.now(), 0) };
}

/** Brings one proposal's slot up to date, and passes its outcome to the proposals that joined it. */
async function settle(
  dependencies: Dependencies,
  ledger: Ledger,
  { usedBy, queued = [], ...ref }: Settlement,
  delivery: Delivery,
): Promise<void> {
  const { record } = await ledger.apply(ref, delivery, { type: "settle", usedBy });
  if (record) await updateSlot(dependencies, record);
  const slots = await dependencies.slots.change(ref.agent, (all) => [all, all ?? []]);
  const followers = record?.state === "pending" ? [] : slots.filter(({ joined }) => joined === ref.id);
  // One at a time, each as a stored input. The newest is the likeliest to have an agent still waiting on it.
  const [id, ...rest] = [...followers.map((slot) => slot.id).reverse(), ...queued];
  if (id === undefined) return;
  const next = { agent: ref.agent, id, queued: rest };
  await dependencies.bus.send(messageTo(settlementsQueue, next, { id: sha256(`${delivery.id} ${id}`) }));
}
