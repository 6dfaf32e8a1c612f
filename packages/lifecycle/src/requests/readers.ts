import { isoTime } from "#protocol";
import { barToAnswering } from "#rules";
import type { ProposalRecord } from "../record.ts";
import { secondsOpen } from "./refusal.ts";
import { type Person, personAsVoter } from "./voters.ts";

/**
 * Who may see what the record leaves out of a proposal: its raw action, the files that it reads or changes, and its
 * output. Operators may, and approvers whom one of its routes has reached. One that asked nobody has no route.
 */
export function mayRead(person: Person, { state, approval }: ProposalRecord, now: number): boolean {
  if (person.roles.includes("operator")) return true;
  if (!approval || !person.roles.includes("approver")) return false;
  // A vote can come after an escalation is due and before it is announced.
  const lastVote = approval.receipts.findLast(({ refusal, lapsed }) => !refusal && !lapsed)?.time ?? approval.openedAt;
  const times = state === "pending" ? [isoTime(now)] : [approval.notifiedUntil, lastVote];
  const turn = { voter: personAsVoter(person), at: Math.max(...times.map((time) => secondsOpen(approval, time))) };
  return approval.flows.some((flow) => !barToAnswering(flow, turn));
}
