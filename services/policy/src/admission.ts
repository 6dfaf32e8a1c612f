import { randomUUID } from "node:crypto";
import { classifiedQueue, collectStatus, type Delivery, recordRefusal } from "#bus";
import { type Classified, type ProposalDetail, type ProposalRecord, phaseOf } from "#lifecycle";
import { type ErrorReply, HoldpointError, isFinal, toErrorReply } from "#protocol";
import { held } from "./comparison/hold.ts";
import type { Dependencies } from "./dependencies.ts";
import type { Applied, Ledger } from "./ledger.ts";
import type { Watch } from "./watchdog.ts";

/** By then the agent has stopped waiting, and would never learn that its action had run. */
const STALE_MS = 60_000;
/** How long an agent's first answer waits for a rehearsal, so that it can say `pending` and with what impact. */
const QUICK_REHEARSAL_MS = 2000;
/** Short enough that the agent still listens, and learns why it has no decision. */
const HOLD_MS = 5000;

/** Decides each classified proposal once, and answers its agent. */
export function serveAdmission(dependencies: Dependencies, ledger: Ledger, watch: Watch): Promise<void> {
  const { bus, proposals } = dependencies;
  return ledger.serve(classifiedQueue, async (classified, delivery) => {
    // A repeat may have been decided, and must then be carried through.
    if (!delivery.isRepeat && !(await ledger.hold.endsWithin(HOLD_MS))) {
      const refusal = toErrorReply(held());
      await recordRefusal(bus, { agent: classified.agent, proposalId: classified.id }, "propose", refusal);
      return refusal;
    }
    const detail = await proposals.vault.open(classified.detail);
    const { record, moved } = await admit(dependencies, ledger, classified, detail, delivery);
    if (record && moved && !isFinal(record.state)) delivery.afterReply(() => watch(record));
    if (!record || (record.approval?.proposedDigest ?? record.digest) !== classified.digest) {
      const refusal = record ? idTaken(classified.id) : waitedTooLong();
      await recordRefusal(bus, { agent: classified.agent, proposalId: classified.id }, "propose", refusal);
      return refusal;
    }
    // An agent that runs its own actions sends an approved one again with fresh facts, before it runs it.
    const { facts } = detail.proposal;
    const checked = facts && !moved ? await ledger.apply(record, delivery, { type: "recheck", facts }) : undefined;
    const current = await afterQuickRehearsal(dependencies, checked?.record ?? record);
    return collectStatus(bus, proposals, await proposals.statusWithResult(current));
  });
}

async function admit(
  { bus, policy, proposals, accounts }: Dependencies,
  ledger: Ledger,
  classified: Classified,
  detail: ProposalDetail,
  delivery: Delivery,
): Promise<Applied> {
  const isLate = Date.now() - classified.receivedAt > STALE_MS;
  // One that was begun may hold reservations, which only a stored ending gives back.
  if (isLate && !delivery.isRepeat && !(await proposals.find(classified))) return { moved: false };
  if (classified.policyHash !== policy.current.hash) await policy.refresh();
  // Only a later stop needs to know when a session began, so no decision waits for this.
  if (!detail.elevates)
    bus.lifetime.track(accounts.meet(classified.agent, detail.proposal.session, classified.receivedAt));
  const traceId = randomUUID().replaceAll("-", "");
  return ledger.apply(classified, delivery, { type: "admit", classified, detail, traceId, isLate });
}

async function afterQuickRehearsal({ proposals }: Dependencies, record: ProposalRecord): Promise<ProposalRecord> {
  const isOver = (current: ProposalRecord): boolean => phaseOf(current) !== "rehearsing";
  return isOver(record) ? record : proposals.waitFor(record, isOver, QUICK_REHEARSAL_MS);
}

function idTaken(id: string): ErrorReply {
  const message = `The id ${id} already belongs to a different action or context. Give each action its own id.`;
  return toErrorReply(new HoldpointError("conflict", message));
}

function waitedTooLong(): ErrorReply {
  return toErrorReply(new HoldpointError("busy", "The proposal waited too long for a decision. Send it again."));
}
