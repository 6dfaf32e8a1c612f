import { redactorFor, redactRuling } from "#effects";
import { eventSubject, type ProposalRecord, proposedEvent, type Sealed, type Write } from "#lifecycle";
import { type AuditEvent, newEvent, type Ruling } from "#protocol";
import type { OutgoingMessage } from "./channel.ts";
import type { Vault } from "./vault.ts";

/** What one input set going. `parcels` is the stored name of its outgoing messages. */
export interface Consequences {
  events: AuditEvent[];
  parcels: OutgoingMessage[];
  /** The first release had none, and kept both indexes by the record's state. */
  writes?: Write[];
}

export interface OutboxEntry {
  input: string;
  sent: Sealed<Consequences>;
}

/** What each input caused is stored with the change itself, so that a crash cannot part the two. */
export type StoredRecord = ProposalRecord & { outbox: OutboxEntry[] };

/** The first release stored an outright allow with no summary or effects, and only the ids and times of its events. */
export type ReleasedRecord = Omit<ProposalRecord, "summary"> & {
  summary?: string;
  outbox: (OutboxEntry | { input: string; allowed: ReleasedAllow })[];
};

type ReleasedAllow = { ids: [string, string]; times: [string, string] } & Pick<Ruling, "next" | "memory">;

export async function recordOf(vault: Vault, stored: ReleasedRecord): Promise<ProposalRecord> {
  const { outbox: _outbox, summary, ...rest } = stored;
  if (summary !== undefined) return { ...rest, summary };
  const detail = await vault.open(stored.detail);
  const ruling = redactRuling({ ...stored.ruling, effects: detail.effects }, redactorFor(detail.secrets));
  return { ...rest, ruling, summary: proposedEvent(detail, stored.digest).data.summary };
}

export function outboxOf(vault: Vault, stored: ReleasedRecord, record: ProposalRecord): Promise<OutboxEntry[]> {
  const inFull = async (input: string, { ids, times, next, memory }: ReleasedAllow): Promise<OutboxEntry> => {
    const proposed = proposedEvent(await vault.open(record.detail), record.digest);
    const data = { ...record.ruling, next, policyHash: record.policyHash, memory };
    const events = [
      { ...newEvent(proposed, eventSubject(record), ids[0]), time: times[0] },
      { ...newEvent({ type: "decided", data }, eventSubject(record), ids[1]), time: times[1] },
    ];
    return { input, sent: await vault.seal({ events, parcels: [], writes: [] }) };
  };
  return Promise.all(stored.outbox.map((entry) => ("sent" in entry ? entry : inFull(entry.input, entry.allowed))));
}
