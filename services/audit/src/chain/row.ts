import { hash as digest } from "node:crypto";
import { NEWLINE } from "#bus";

/** A place in the chain. */
export interface Link {
  seq: number;
  hash: string;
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

/** The events' texts that follow one place in the chain. */
export interface Batch {
  after: Link;
  recorded: string;
  texts: Buffer[];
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
  const pieces: Buffer[] = [];
  for (const text of texts) {
    const place = `${++seq},"${recorded}",`;
    const columns = text.subarray(1);
    hash = digest("sha256", Buffer.concat([Buffer.from(`["${hash}",${place}`), columns]));
    const sealed = seq === last ? JSON.stringify(JSON.stringify(seal({ seq, hash }))) : '""';
    pieces.push(Buffer.from(`["${hash}",${sealed},${place}`), columns, NEWLINE);
  }
  return { end: { seq, hash }, lines: Buffer.concat(pieces) };
}
