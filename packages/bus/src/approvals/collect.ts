import { recordKey } from "#lifecycle";
import { isFinal, type ProposalRef, type Status } from "#protocol";
import type { Bus } from "../bus.ts";
import { answerClaimsBucket } from "../channels/approvals.ts";
import type { Proposals } from "../proposals.ts";

const HANDOVER_MS = 5000;

type Answered = ProposalRef & Pick<Status, "revised">;

/** Each revision is a new question, with an answer of its own. */
function claimKey(what: "answer" | "edit", from: Answered): string {
  return `${recordKey(from)}.${what}${from.revised?.times ?? ""}`;
}

/** Gives a request's answer, or the approval of its edit, to `taker`, unless another has it. Safe to repeat. */
export async function claimOnce(bus: Bus, what: "answer" | "edit", from: Answered, taker: string): Promise<boolean> {
  const claims = await bus.store(answerClaimsBucket);
  return (await claims.update(claimKey(what, from), (holder) => (holder ? undefined : taker))) === taker;
}

export async function releaseClaims(bus: Bus, from: Answered, taker: string): Promise<void> {
  const claims = await bus.store(answerClaimsBucket);
  for (const what of ["answer", "edit"] as const) {
    await claims.update(claimKey(what, from), (holder) => (holder === taker ? "" : undefined));
  }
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
