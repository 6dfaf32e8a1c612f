import { audienceOf, openTiers, type Tier } from "#rules";
import type { Command, Notice } from "../command.ts";
import { type Draft, emit } from "../draft.ts";
import { type ProposalRecord, refOf } from "../record.ts";
import { secondsOpen } from "../requests/refusal.ts";
import { need } from "../world.ts";

/** Calls on `tiers`, or else on everyone who may answer by now. */
export function notice(record: ProposalRecord, type: Notice["type"], tiers: Tier[] = tiersReached(record)): Command {
  return { send: "notify", notice: { ...refOf(record), type, ...audienceOf(tiers) } };
}

function tiersReached({ approval }: ProposalRecord): Tier[] {
  return approval?.flows.flatMap((flow) => openTiers(flow, secondsOpen(approval, approval.notifiedUntil))) ?? [];
}

/** An agent that keeps trying must not page people each time. */
export function alertOnce(draft: Draft, kind: string, message: string): Draft {
  return need(draft.world, "alert", { message }) ? emit(draft, { type: "alert", data: { kind, message } }) : draft;
}
