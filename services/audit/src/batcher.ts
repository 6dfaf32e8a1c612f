import { setTimeout as sleep } from "node:timers/promises";
import type { AuditEvent } from "#protocol";

const LINGER_MS = 100;
/** A batch passes through one NATS value, so it must fit in a message even where it compresses badly. */
const BATCH_BYTES = 600 * 1024;

interface Waiter {
  events: AuditEvent[];
  bytes: number;
  resolve: () => void;
  reject: (error: unknown) => void;
}

/** Gathers events into batches and writes them one at a time, since ClickHouse wants few, large inserts. */
export class Batcher {
  readonly #write: (events: AuditEvent[]) => Promise<void>;
  readonly #waiting: Waiter[] = [];
  #draining = false;

  constructor(write: (events: AuditEvent[]) => Promise<void>) {
    this.#write = write;
  }

  /** Resolves once these events, and all that were added before them, have been dealt with. */
  add(events: AuditEvent[]): Promise<void> {
    return new Promise((resolve, reject) => {
      this.#waiting.push({ events, bytes: Buffer.byteLength(JSON.stringify(events)), resolve, reject });
      if (!this.#draining) void this.#drain();
    });
  }

  async #drain(): Promise<void> {
    this.#draining = true;
    await sleep(LINGER_MS);
    while (this.#waiting.length > 0) {
      let bytes = 0;
      const overflow = this.#waiting.findIndex((waiter) => {
        bytes += waiter.bytes;
        return bytes > BATCH_BYTES;
      });
      const batch = this.#waiting.splice(0, overflow === -1 ? this.#waiting.length : Math.max(overflow, 1));
      try {
        await this.#write(batch.flatMap((waiter) => waiter.events));
        for (const waiter of batch) waiter.resolve();
      } catch (error) {
        for (const waiter of batch) waiter.reject(error);
      }
    }
    this.#draining = false;
  }
}
