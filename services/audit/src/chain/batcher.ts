import type { Entry } from "./row.ts";

const LINGER_MS = 500;
const BATCH_BYTES = 4 * 1024 ** 2;
const ENOUGH_BYTES = BATCH_BYTES / 2;

interface Waiter {
  entries: Entry[];
  bytes: number;
  resolve: () => void;
  reject: (error: unknown) => void;
}

/** Gathers entries into batches and writes them one at a time, since ClickHouse wants few, large inserts. */
export class Batcher {
  readonly #write: (entries: Entry[]) => Promise<void>;
  readonly #waiting: Waiter[] = [];
  #bytes = 0;
  #draining = false;
  #wake?: () => void;

  constructor(write: (entries: Entry[]) => Promise<void>) {
    this.#write = write;
  }

  /** Resolves once these entries are written. */
  add(entries: Entry[]): Promise<void> {
    return new Promise((resolve, reject) => {
      const bytes = entries.reduce((sum, { data }) => sum + data.length + 250, 0);
      this.#waiting.push({ entries, bytes, resolve, reject });
      this.#bytes += bytes;
      if (!this.#draining) void this.#drain();
      else if (this.#bytes >= ENOUGH_BYTES) this.hurry();
    });
  }

  /** Writes what has gathered without waiting for more. */
  hurry(): void {
    this.#wake?.();
  }

  #linger(): Promise<void> {
    return new Promise((resolve) => {
      this.#wake = resolve;
      setTimeout(resolve, LINGER_MS);
    });
  }

  async #drain(): Promise<void> {
    this.#draining = true;
    while (this.#waiting.length > 0) {
      if (this.#bytes < ENOUGH_BYTES) await this.#linger();
      const batch = this.#take();
      try {
        await this.#write(batch.flatMap((waiter) => waiter.entries));
        for (const waiter of batch) waiter.resolve();
      } catch (error) {
        for (const waiter of batch) waiter.reject(error);
      }
    }
    this.#draining = false;
  }

  #take(): Waiter[] {
    let bytes = 0;
    let count = 0;
    while (count < this.#waiting.length && bytes < BATCH_BYTES) bytes += this.#waiting[count++]?.bytes ?? 0;
    this.#bytes -= bytes;
    return this.#waiting.splice(0, count);
  }
}
