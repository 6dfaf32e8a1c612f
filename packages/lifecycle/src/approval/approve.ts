import type { EventBody } from "#protocol";
import { block, isBlocked } from "../block.ts";
import { amend, type Draft, emit, moveTo } from "../draft.ts";
import { adopt, type Judgement } from "../judge.ts";
import { proceed } from "../proceed.ts";
import { approvalOf } from "../record.ts";
import { approversOf, requestDigest } from "../requests/refusal.ts";

type Ground = (EventBody & { type: "approved" })["data"]["by"];

/**
 * Ends a wait with a yes, unless the policy, a stop or a limit now blocks the action. An agent that runs its own
 * actions is never told `approved` about an edited one, since a client that overlooked the edit would run the original.
 */
export function approve(before: Draft, now: Judgement, by: Ground, how: string): Draft {
  if (now.ruling.verdict === "block") return block(before, now, `${how} It is now blocked, though, and nothing ran.`);
  // An elevation that began or ended during the wait bears on this yes, so the record must show it as it is now.
  const isNews = String(now.ruling.elevations) !== String(before.record.ruling.elevations);
  const draft = isNews ? adopt(before, now) : before;
  const { record } = draft;
  const approval = approvalOf(record);
  const next = `${how} ${record.execute ? "Wait for its result." : "Run it, then report."}`;
  const moved = approval.edit && !record.execute ? offerEdit(draft) : proceed(draft, "approved", next);
  if (isBlocked(moved)) return moved;
  const approved = amend(moved, { approval: { ...approval, approved: true } });
  const approvers = by === "votes" ? approversOf(approval) : undefined;
  const { cost } = moved.record.ruling;
  return emit(approved, { type: "approved", data: { by, approvers, digest: requestDigest(record), cost } });
}

export function offerEdit(draft: Draft): Draft {
  const { by, note, summary } = approvalOf(draft.record).edit ?? {};
  const next = `Edited by ${by}${quoted(note)}. Do not run yours. Propose exactly this instead: ${summary}`;
  return moveTo(draft, "rejected", next);
}

export function quoted(note: string | undefined): string {
  return note ? `: ${JSON.stringify(note)}` : "";
}
