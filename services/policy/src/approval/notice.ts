import { type Notice, noticesQueue, type Parcel, type ProposalRecord, parcel, refOf, secondsOpen } from "#bus";
import type { EventBody, ProposalRef } from "#protocol";
import { audienceOf, openTiers, type Tier } from "#rules";

/** Calls on `tiers`, or else on everyone who may answer by now. */
export function notice(record: ProposalRecord, type: Notice["type"], tiers: Tier[] = tiersReached(record)): Parcel {
  return parcel(noticesQueue, { ...refOf(record), type, ...audienceOf(tiers) });
}

function tiersReached({ approval }: ProposalRecord): Tier[] {
  return approval?.flows.flatMap((flow) => openTiers(flow, secondsOpen(approval, approval.notifiedUntil))) ?? [];
}

const ALERT_PAUSE_MS = 10 * 60_000;
const lastAlerts = new Map<string, { id: string; at: number }>();

/** An agent that keeps trying must not page people each time. The same proposal, handled again, keeps its alert. */
export function alertOnce({ agent, id }: ProposalRef, kind: string, message: string): EventBody[] {
  const key = `${agent} ${message}`;
  const last = lastAlerts.get(key);
  if (last && last.id !== id && Date.now() - last.at < ALERT_PAUSE_MS) return [];
  lastAlerts.set(key, { id, at: Date.now() });
  return [{ type: "alert", data: { kind, message } }];
}
