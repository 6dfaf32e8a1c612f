import { recordKey } from "#lifecycle";
import { isFinal, type ProposalRef, type Status } from "#protocol";
import type { Bus } from "../bus.ts";
import { answerClaimsBucket } from "../channels/approvals.ts";
import type { Proposals } from "../proposals.ts";

const HANDOVER_MS = 5000;

/** Gives a request's answer, or the approval of its edit, to `taker`, unless another has it. Safe to repeat. */
export async function claimOnce(
  bus: Bus,
  what: "answer" | "edit",
  from: ProposalRef & Pick<Status, "revised">,
  taker: string,
): Promise<boolean> {
  const claims = await bus.store(answerClaimsBucket);
  // Each revision is a new question, with an answer of its own.
  const key = `${recordKey(from)}.${what}${from.revised?.times ?? ""}`;
  return (await claims.update(key, (holder) => (holder ? undefined : taker))) === taker;
}

/** Gives a status to the proposal's own agent. Once it has been told the answer, no other proposal can use it. */
export async function collectStatus(bus: Bus, proposals: Proposals, status: Status): Promise<Status> {
  const ref = { agent: status.agent, id: status.id };
  if (status.execute || (status.state !== "approved" && status.state !== "rejected")) return status;
  if ((await claimOnce(bus, "answer", status, ref.id)) || status.state === "rejected") return status;
  const record = await proposals.waitFor(ref, ({ state }) => isFinal(state), HANDOVER_MS);
  if (isFinal(record.state)) return proposals.statusWithResult(record);
  return { ...status, state: "pending", next: "Its approval is passing to a later proposal of the same action." };
}
