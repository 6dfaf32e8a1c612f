import { setTimeout as sleep } from "node:timers/promises";
import { type ApiError, JetStreamApiError, PubHeaders } from "@nats-io/jetstream";
import { headers, type MsgHdrs, type NatsConnection } from "@nats-io/transport-node";
import { busy } from "./intake.ts";
import { notStoring } from "./outage.ts";

const TIMEOUT_MS = 5000;
const SAME_ID_IN_PROCESS = 10158;
const WAITS_MS = [10, 50, 250, 750];

export function header(name: PubHeaders, value: string): MsgHdrs {
  const made = headers();
  made.set(name, value);
  return made;
}

/** Stores one message and returns its sequence. The JetStream client sends the same request, through four more layers. */
export async function write(
  connection: NatsConnection,
  subject: string,
  data: Buffer,
  condition?: MsgHdrs,
): Promise<number> {
  const answer = await connection.request(subject, data, { timeout: TIMEOUT_MS, headers: condition });
  const { seq, error } = answer.json<{ seq: number; error?: ApiError }>();
  if (error) throw new JetStreamApiError(error);
  return seq;
}

/**
 * Resolves once JetStream has stored the message. A cluster's leader knows a message's id before the other nodes have
 * the message, and may be deposed before they do. So a repeat waits to hear that the first was stored.
 */
export async function publish(connection: NatsConnection, subject: string, data: Buffer, id?: string): Promise<void> {
  const once = id === undefined ? undefined : header(PubHeaders.MsgIdHdr, id);
  for (let attempt = 0; ; attempt++) {
    try {
      // NATS 2.10 acknowledges such a repeat, with no sequence. Later releases refuse it.
      if ((await write(connection, subject, data, once)) > 0) return;
    } catch (error) {
      if (!(error instanceof JetStreamApiError)) throw error;
      if (/^maximum (messages|bytes)/.test(error.message)) throw busy();
      if (error.code !== SAME_ID_IN_PROCESS) throw error;
    }
    if (attempt === WAITS_MS.length) throw notStoring();
    await sleep(WAITS_MS[attempt]);
  }
}
