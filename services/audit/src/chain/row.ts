import { hash as digest } from "node:crypto";
import type { AuditEvent } from "#protocol";

/** A place in the chain. */
export interface Link {
  seq: number;
  hash: string;
}

/** An event, flattened into columns. */
export interface Entry {
  version: number;
  id: string;
  time: string;
  type: string;
  agent: string;
  proposal_id: string;
  session: string;
  trace_id: string;
  data: string;
}

export interface Row extends Entry, Link {
  /** When it joined the chain. It never runs backwards, so a month is one stretch of the chain. */
  recorded: string;
}

export const ROW_COLUMNS = "seq, version, recorded, id, time, type, agent, proposal_id, session, trace_id, data, hash";
export const GENESIS: Link = { seq: 0, hash: "" };

/** Covers every column and the row before, so that no row can change or move unnoticed. */
export function hashRow(previous: string, row: Omit<Row, "hash">): string {
  const { seq, version, recorded, id, time, type, agent, proposal_id, session, trace_id } = row;
  const head = JSON.stringify([
    previous,
    seq,
    version,
    recorded,
    id,
    time,
    type,
    agent,
    proposal_id,
    session,
    trace_id,
  ]);
  return digest("sha256", `${head}\n${row.data}`);
}

export function link({ seq, hash }: Link, entries: Entry[], recorded: string): Row[] {
  // Spelt out, since a spread that adds fields is several times slower.
  return entries.map(({ version, id, time, type, agent, proposal_id, session, trace_id, data }) => {
    const row = { seq: ++seq, version, recorded, id, time, type, agent, proposal_id, session, trace_id, data, hash };
    row.hash = hashRow(hash, row);
    hash = row.hash;
    return row;
  });
}

export function toEntry(event: AuditEvent): Entry {
  return {
    version: event.version,
    id: wellFormed(event.id),
    time: event.time.length === 24 ? event.time : new Date(event.time).toISOString(),
    type: event.type,
    agent: wellFormed(event.agent),
    proposal_id: wellFormed(event.proposalId),
    session: wellFormed(event.session),
    trace_id: wellFormed(event.traceId),
    data: readableJson(event.data),
  };
}

const wellFormed = (text = ""): string => (/[\ud800-\udfff]/.test(text) ? text.replace(/\p{Cs}/gu, "\ufffd") : text);

/** ClickHouse reads nothing from JSON that holds half a surrogate pair or a huge integer, which would hide the event. */
function readableJson(data: object): string {
  const text = JSON.stringify(data);
  if (!/\\ud[89a-f]|[:,[]-?\d{19}/.test(text)) return text;
  const tamed = JSON.stringify(data, (_key, value: unknown) =>
    typeof value === "number" && Math.abs(value) >= 2 ** 63 ? String(value) : value,
  ).replace(/\\(?:\\|ud[89a-f]..)/g, (escaped) => (escaped === "\\\\" ? escaped : "\ufffd"));
  // Two keys may have become one.
  return JSON.stringify(JSON.parse(tamed));
}
