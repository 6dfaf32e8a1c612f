import { approvalOf, type ProposalRecord, requestDigest } from "#bus";
import { redactRuling } from "#effects";
import type { EventBody } from "#protocol";
import type { Judgement } from "../judge.ts";
import { moveTo, type Step } from "../step.ts";

type Ground = (EventBody & { type: "approved" })["data"]["by"];

/** One step after another, as one. */
export function andThen(first: Step, second: Step): Step {
  return {
    record: second.record,
    events: [...(first.events ?? []), ...(second.events ?? [])],
    parcels: [...(first.parcels ?? []), ...(second.parcels ?? [])],
  };
}

export function expire(record: ProposalRecord): ProposalRecord {
  return moveTo(record, "expired", "Nobody answered in time. Nothing ran. Propose it again with a new id if needed.");
}

/** Puts a new ruling in place of the one that the step was about to record. */
export function overrule(step: Step, state: "allowed" | "blocked", { ruling, policy, hide }: Judgement): Step {
  const redacted = redactRuling(ruling, hide);
  const memory = step.events?.find((event) => event.type === "decided")?.data.memory;
  return {
    ...step,
    record: moveTo({ ...step.record, ruling: redacted, policyHash: policy.hash }, state, redacted.next),
    events: [
      ...(step.events ?? []).filter(({ type }) => type !== "decided"),
      { type: "decided", data: { ...redacted, policyHash: policy.hash, memory } },
    ],
  };
}

/**
 * Ends a wait with a yes, unless the policy or a stop now blocks the action. An agent that runs its own actions is
 * never told `approved` about an edited one, since a client that overlooked the edit would run the original.
 */
export function approve(record: ProposalRecord, now: Judgement, by: Ground, how: string): Step {
  if (now.ruling.verdict === "block") {
    const next = `${how} It is now blocked, though, and nothing ran. ${now.ruling.next}`;
    return overrule({ record }, "blocked", { ...now, ruling: { ...now.ruling, next } });
  }
  const { edit } = approvalOf(record);
  const approved = { ...record, approval: { ...approvalOf(record), approved: true } };
  const events: EventBody[] = [{ type: "approved", data: { by, digest: requestDigest(record) } }];
  if (edit && !record.execute) return { record: offerEdit(approved), events };
  const next = `${how} ${record.execute ? "Wait for its result." : "Run it, then report."}`;
  return { record: moveTo(approved, "approved", next), events };
}

export function offerEdit(record: ProposalRecord): ProposalRecord {
  const { by, note, summary } = approvalOf(record).edit ?? {};
  const next = `Edited by ${by}${quoted(note)}. Do not run yours. Propose exactly this instead: ${summary}`;
  return moveTo(record, "rejected", next);
}

export function quoted(note: string | undefined): string {
  return note ? `: ${JSON.stringify(note)}` : "";
}
