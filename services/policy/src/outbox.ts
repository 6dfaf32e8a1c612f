import { type Allowed, type Consequences, eventSubject, type OutboxEntry, type ProposalRecord, type Vault } from "#bus";
import { type AuditEvent, newEvent, withFields } from "#protocol";
import { type Proposed, proposedEvent } from "./proposed-event.ts";

/**
 * Keeps what a step causes, so that it can be sent again. The events of a proposal that is allowed for its agent to run
 * repeat the record, in whose ruling nothing but `next` can change later, so little need be kept of those.
 */
export async function packOutbox(
  vault: Vault,
  input: string,
  record: ProposalRecord,
  consequences: Consequences,
): Promise<OutboxEntry> {
  const [proposed, decided, ...others] = consequences.events;
  const isOutright = record.state === "allowed" && !record.execute && others.length + consequences.parcels.length === 0;
  if (!isOutright || proposed?.type !== "proposed" || decided?.type !== "decided") {
    return { input, sent: await vault.seal(consequences) };
  }
  const { next, memory } = decided.data;
  return { input, allowed: { ids: [proposed.id, decided.id], times: [proposed.time, decided.time], next, memory } };
}

export async function unpackOutbox(vault: Vault, entry: OutboxEntry, record: ProposalRecord): Promise<Consequences> {
  if ("sent" in entry) return vault.open(entry.sent);
  const proposed = proposedEvent(await vault.open(record.detail), record.digest);
  return { events: allowedEvents(entry.allowed, record, proposed), parcels: [] };
}

export function allowedEvents(
  { ids, times, next, memory }: Allowed,
  record: ProposalRecord,
  proposed: Proposed,
): AuditEvent[] {
  const decided = withFields(record.ruling, { next, policyHash: record.policyHash, memory });
  const about = eventSubject(record);
  return [
    { ...newEvent(proposed, about, ids[0]), time: times[0] },
    { ...newEvent({ type: "decided", data: decided }, about, ids[1]), time: times[1] },
  ];
}
