import { setTimeout as sleep } from "node:timers/promises";
import { JetStreamApiError, type JetStreamClient } from "@nats-io/jetstream";
import { busy } from "./intake.ts";
import { notStoring } from "./outage.ts";

const SAME_ID_IN_PROCESS = 10158;
const WAITS_MS = [10, 50, 250, 750];

/**
 * Resolves once JetStream has stored the message. A cluster's leader knows a message's id before the other nodes have
 * the message, and may be deposed before they do. So a repeat waits to hear that the first was stored.
 */
export async function publish(stream: JetStreamClient, subject: string, data: Buffer, id?: string): Promise<void> {
  for (let attempt = 0; ; attempt++) {
    try {
      // NATS 2.10 acknowledges such a repeat, with no sequence. Later releases refuse it.
      if ((await stream.publish(subject, data, { msgID: id })).seq > 0) return;
    } catch (error) {
      if (!(error instanceof JetStreamApiError)) throw error;
      if (/^maximum (messages|bytes)/.test(error.message)) throw busy();
      if (error.code !== SAME_ID_IN_PROCESS) throw error;
    }
    if (attempt === WAITS_MS.length) throw notStoring();
    await sleep(WAITS_MS[attempt]);
  }
}
