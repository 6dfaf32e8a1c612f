import { FORMAT_VERSION } from "#protocol";

/** Wraps every message and value that Holdpoint keeps in NATS. */
export interface Envelope<Body> {
  version: number;
  body: Body;
  replyTo?: string;
}

export function encode(body: unknown, replyTo?: string): Buffer {
  return Buffer.from(JSON.stringify({ version: FORMAT_VERSION, body, replyTo }));
}

/** For a list whose items are JSON text already. */
export function encodeList(items: string[]): Buffer {
  return Buffer.from(`{"version":${FORMAT_VERSION},"body":[${items.join(",")}]}`);
}

export function decode<Body>(message: { json<Value>(): Value }): Envelope<Body> {
  const envelope = message.json<Envelope<Body>>();
  if (envelope.version !== FORMAT_VERSION) {
    throw new Error(`This data has format ${envelope.version}, from a newer Holdpoint. Upgrade this service.`);
  }
  return envelope;
}
