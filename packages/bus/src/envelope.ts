import { HoldpointError } from "#protocol";

/** Wraps every message and value that Holdpoint keeps in NATS, except events. */
export interface Envelope<Body> {
  version: number;
  body: Body;
  replyTo?: string;
}

type Format = { version?: number };

export function encode({ version = 1 }: Format, body: unknown, replyTo?: string): Buffer {
  return Buffer.from(JSON.stringify({ version, body, replyTo }));
}

export function decode<Body>({ version = 1 }: Format, message: { json<Value>(): Value }): Envelope<Body> {
  const envelope = message.json<Envelope<Body>>();
  checkFormat(envelope.version, version);
  return envelope;
}

export function checkFormat(found: number, known: number): void {
  if (found === known) return;
  throw new HoldpointError(
    "unavailable",
    `This data has format ${found}, from a newer Holdpoint. Upgrade this service.`,
  );
}
