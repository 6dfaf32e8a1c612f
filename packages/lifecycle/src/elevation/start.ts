import { describeElevation, type Elevation, isoTime } from "#protocol";
import { approvedOn, type Halt } from "#rules";
import { block, halt } from "../block.ts";
import { amend, type Draft, detailOf, emit, moveTo, order } from "../draft.ts";
import type { Judgement } from "../judge.ts";
import { approvalOf } from "../record.ts";
import { approversOf, requestDigest } from "../requests/refusal.ts";
import { termsOf } from "./proposal.ts";

const AGENT_GONE: Halt = {
  rule: "approvals.elevation",
  message: "Its agent has been revoked, or has had new credentials, since it was asked for.",
  next: "Nothing was lifted. Ask again for the agent as it is now.",
};

/** Ends a request for an elevation with a yes. Its time counts from here. */
export function startElevation(draft: Draft, now: Judgement, how: string): Draft {
  if (now.ruling.verdict === "block") return block(draft, now, `${how} Nothing was lifted, though.`);
  const { world, record } = draft;
  const { elevates } = detailOf(draft);
  if (!elevates || elevates.enrolment !== world.enrolment) return halt(draft, AGENT_GONE);
  const approval = approvalOf(record);
  const approvers = approversOf(approval);
  const [since, until] = [isoTime(world.now), isoTime(world.now + elevates.seconds * 1000)];
  const elevation: Elevation = { ...termsOf(elevates), id: record.id, approvers, since, until };
  const people = `Asked by ${elevates.by}, approved by ${approvers.join(" and ")}`;
  const message = `An elevation lifts ${describeElevation(elevates)}, until ${until}. ${people}: ${elevates.reason}`;
  const started = emit(
    moveTo(amend(draft, { approval: { ...approval, approved: true } }), "succeeded", `${how} It lasts until ${until}.`),
    { type: "approved", data: { by: "votes", approvers, digest: requestDigest(record) } },
    { type: "elevation_started", data: elevation },
    { type: "alert", data: { kind: "elevation_started", message } },
  );
  const stored = {
    elevation,
    enrolment: elevates.enrolment,
    approvedOn: approvedOn(now.policy, now.question, elevates),
  };
  return order(started, { type: "saveElevation", elevation: stored });
}
