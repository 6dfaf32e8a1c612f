import { FORMAT_VERSION } from "#protocol";

const LIST_START = Buffer.from(`{"version":${FORMAT_VERSION},"body":[`);
const COMMA = Buffer.from(",");
const LIST_END = Buffer.from("]}");

/** Wraps every message and value that Holdpoint keeps in NATS. */
export interface Envelope<Body> {
  version: number;
  body: Body;
  replyTo?: string;
}

export function encode(body: unknown, replyTo?: string): Buffer {
  return Buffer.from(JSON.stringify({ version: FORMAT_VERSION, body, replyTo }));
}

/** One or more items of a list, for `encodeList`. */
export function encodeItems(items: unknown[]): Buffer {
  return Buffer.from(JSON.stringify(items)).subarray(1, -1);
}

export function encodeList(runs: Buffer[]): Buffer {
  return Buffer.concat([...runs.flatMap((run, index) => [index === 0 ? LIST_START : COMMA, run]), LIST_END]);
}

export function decode<Body>(message: { json<Value>(): Value }): Envelope<Body> {
  const envelope = message.json<Envelope<Body>>();
  if (envelope.version !== FORMAT_VERSION) {
    throw new Error(`This data has format ${envelope.version}, from a newer Holdpoint. Upgrade this service.`);
  }
  return envelope;
}
