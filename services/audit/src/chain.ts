import type { Checkpoint } from "#bus";
import { type AuditEvent, sha256 } from "#protocol";

/** An event as ClickHouse stores it. `time` is in ClickHouse's own format, in UTC. */
export interface Row {
  seq: number;
  id: string;
  time: string;
  type: string;
  agent: string;
  proposal_id: string;
  session: string;
  trace_id: string;
  data: string;
  hash: string;
}

export const GENESIS: Checkpoint = { seq: 0, hash: "" };

/** Covers every column and the row before, so that no row can change or move unnoticed. */
export function hashRow(previousHash: string, row: Omit<Row, "hash">): string {
  const { seq, id, time, type, agent, proposal_id, session, trace_id, data } = row;
  return sha256(JSON.stringify([previousHash, seq, id, time, type, agent, proposal_id, session, trace_id, data]));
}

export function link(head: Checkpoint, events: AuditEvent[]): Row[] {
  let { seq, hash } = head;
  return events.map((event) => {
    const row = {
      seq: ++seq,
      id: event.id,
      time: event.time.replace("T", " ").replace("Z", ""),
      type: event.type,
      agent: event.agent ?? "",
      proposal_id: event.proposalId ?? "",
      session: event.session ?? "",
      trace_id: event.traceId ?? "",
      data: JSON.stringify(event.data),
    };
    hash = hashRow(hash, row);
    return { ...row, hash };
  });
}
