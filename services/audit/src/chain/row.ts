import { hash as digest } from "node:crypto";
import type { AuditEvent } from "#protocol";
import { bytesOfLines } from "./lines.ts";

/** A place in the chain. */
export interface Link {
  seq: number;
  hash: string;
}

/** An event on its way into the chain. */
export interface Entry {
  id: string;
  time: string;
  type: string;
  /** Its columns as a JSON array. The same text is hashed, kept in NATS and inserted, so it is made only once. */
  text: string;
}

/** An event as it is stored. */
export interface Row extends Link {
  /** When it joined the chain. It never runs backwards, so a month is one stretch of the chain. */
  recorded: string;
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

/** The entries' texts that follow one place in the chain. */
export interface Batch {
  after: Link;
  recorded: string;
  texts: string[];
}

const HASHED_COLUMNS = "seq, recorded, version, id, time, type, agent, proposal_id, session, trace_id, data";
export const ROW_COLUMNS = `${HASHED_COLUMNS}, hash`;
export const INSERT_TARGET = { table: "holdpoint.chain", columns: ["hash", "seal", ...HASHED_COLUMNS.split(", ")] };
export const GENESIS: Link = { seq: 0, hash: "" };

/** Covers every column and the row before, so that no row can change or move unnoticed. */
export function hashRow(previous: string, row: Omit<Row, "hash">): string {
  const { seq, recorded, version, id, time, type, agent, proposal_id, session, trace_id } = row;
  const head = [previous, seq, recorded, version, id, time, type, agent, proposal_id, session, trace_id];
  return digest("sha256", `${JSON.stringify(head).slice(0, -1)},${row.data}]`);
}

/** Chains a batch. Returns its end, and its rows for `INSERT_TARGET`, of which the last carries what `seal` gives. */
export function link({ after, recorded, texts }: Batch, seal: (end: Link) => object): { end: Link; lines: Buffer } {
  let { seq, hash } = after;
  const last = seq + texts.length;
  const lines = bytesOfLines(texts, (text) => {
    const columns = `${++seq},"${recorded}",${text.slice(1)}`;
    hash = digest("sha256", `["${hash}",${columns}`);
    const sealed = seq === last ? JSON.stringify(JSON.stringify(seal({ seq, hash }))) : '""';
    return `["${hash}",${sealed},${columns}`;
  });
  return { end: { seq, hash }, lines };
}

export function toEntry(event: AuditEvent): Entry {
  const { version, type, agent = "", proposalId = "", session = "", traceId = "", data } = event;
  const time = event.time.length === 24 ? event.time : new Date(event.time).toISOString();
  const columns = [version, event.id, time, type, agent, proposalId, session, traceId, data];
  const text = JSON.stringify(columns);
  if (!/\\ud[89a-f]|[:,[]-?\d{19}/.test(text)) return { id: event.id, time, type, text };
  const tamed = tame(columns);
  return { id: String(tamed[1]), time, type, text: JSON.stringify(tamed) };
}

/** ClickHouse reads nothing from JSON that holds half a surrogate pair or a huge integer, which would hide the event. */
function tame(columns: unknown[]): unknown[] {
  const text = JSON.stringify(columns, (_key, value: unknown) =>
    typeof value === "number" && Math.abs(value) >= 2 ** 63 ? String(value) : value,
  );
  // Read again, since two keys may have become one.
  return JSON.parse(text.replace(/\\(?:\\|ud[89a-f]..)/g, (escaped) => (escaped === "\\\\" ? escaped : "\ufffd")));
}
