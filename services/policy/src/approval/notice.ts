import { type Notice, noticesQueue, type Parcel, type ProposalRecord, parcel, refOf, secondsOpen } from "#bus";
import { audienceOf, openTiers, type Tier } from "#rules";

/** Calls on `tiers`, or else on everyone who may answer by now. */
export function notice(record: ProposalRecord, type: Notice["type"], tiers: Tier[] = tiersReached(record)): Parcel {
  return parcel(noticesQueue, { ...refOf(record), type, ...audienceOf(tiers) });
}

function tiersReached({ approval }: ProposalRecord): Tier[] {
  return approval?.flows.flatMap((flow) => openTiers(flow, secondsOpen(approval, approval.notifiedUntil))) ?? [];
}
