import { type AuditEvent, EVENT_VERSION, isoTime } from "#protocol";
import { checkFormat } from "./envelope.ts";

export const NEWLINE = Buffer.from("\n");
/** The version, id, time and type. */
const FIRST_COLUMNS = /^\[\d+(?:,"(?:[^"\\]|\\.)*"){3}/;

/** An event on its way into the audit chain. */
export interface EventLine {
  id: string;
  time: string;
  type: string;
  /** Its columns as a JSON array. These very bytes are queued, hashed and inserted, so they are made only once. */
  text: Buffer;
}

/** A line for each event. Several results can be joined as they are. */
export function encodeEvents(events: AuditEvent[]): Buffer {
  let lines = "";
  for (const event of events) lines += `${textOf(event)}\n`;
  return Buffer.from(lines);
}

export function splitLines(bytes: Uint8Array): Buffer[] {
  const whole = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  const lines: Buffer[] = [];
  for (let start = 0; start < whole.length; ) {
    const end = whole.indexOf(NEWLINE, start);
    if (end < 0) throw new Error("The last line is cut short.");
    lines.push(whole.subarray(start, end));
    start = end + 1;
  }
  return lines;
}

export function readEventLines(bytes: Uint8Array): EventLine[] {
  return splitLines(bytes).map((text) => {
    const [first] = FIRST_COLUMNS.exec(text.toString()) ?? [];
    if (!first) throw new Error("This is not an event.");
    const [version, id, time, type] = JSON.parse(`${first}]`);
    checkFormat(version, EVENT_VERSION);
    return { id, time, type, text };
  });
}

/** The events as audit would read them from the queue. */
export function toEventLines(events: AuditEvent[]): EventLine[] {
  return readEventLines(encodeEvents(events));
}

function textOf(event: AuditEvent): string {
  const { version, id, type, agent = "", proposalId = "", session = "", traceId = "", data } = event;
  const time = event.time.length === 24 ? event.time : isoTime(Date.parse(event.time));
  const columns = [version, id, time, type, agent, proposalId, session, traceId, data];
  const text = JSON.stringify(columns);
  return /\\ud[89a-f]|[:,[]-?\d{19}/.test(text) ? JSON.stringify(tame(columns)) : text;
}

/** ClickHouse reads nothing from JSON that holds half a surrogate pair or a huge integer, which would hide the event. */
function tame(columns: unknown[]): unknown[] {
  const text = JSON.stringify(columns, (_key, value: unknown) =>
    typeof value === "number" && Math.abs(value) >= 2 ** 63 ? String(value) : value,
  );
  // Read again, since two keys may have become one.
  return JSON.parse(text.replace(/\\(?:\\|ud[89a-f]..)/g, (escaped) => (escaped === "\\\\" ? escaped : "\ufffd")));
}
