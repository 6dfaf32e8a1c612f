import { FORMAT_VERSION } from "#protocol";

/** Wraps every message and value that Holdpoint keeps in NATS, except events. */
export interface Envelope<Body> {
  version: number;
  body: Body;
  replyTo?: string;
}

export function encode(body: unknown, replyTo?: string): Buffer {
  return Buffer.from(JSON.stringify({ version: FORMAT_VERSION, body, replyTo }));
}

export function decode<Body>(message: { json<Value>(): Value }): Envelope<Body> {
  const envelope = message.json<Envelope<Body>>();
  checkFormat(envelope.version);
  return envelope;
}

export function checkFormat(version: number): void {
  if (version !== FORMAT_VERSION) {
    throw new Error(`This data has format ${version}, from a newer Holdpoint. Upgrade this service.`);
  }
}
