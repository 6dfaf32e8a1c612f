import type { EventLine } from "#bus";

/** An insert costs as much as a thousand rows, so few are made. Whoever needs an event sooner calls `hurry`. */
export const LINGER_MS = 2000;
/** Events pack to about a fifth. A batch that then does not fit in the chain's head is halved, and chained again. */
export const BATCH_BYTES = 4.25 * 1024 ** 2;
const ENOUGH_BYTES = 4 * 1024 ** 2;
/** Half of what NATS hands out unacknowledged, so that the next batch can gather while one is written. */
const ENOUGH_DELIVERIES = 4500;

/** One message's events. */
export interface Delivery<Message> {
  message: Message;
  entries: EventLine[];
  bytes: number;
}

/** Must not throw. Calls `idle` once it only waits for ClickHouse, so that the next batch is made ready meanwhile. */
type Write<Message> = (batch: Delivery<Message>[], idle: () => void) => Promise<void>;

/** Gathers deliveries into batches and writes them in turn. */
export class Batcher<Message> {
  readonly #write: Write<Message>;
  readonly #waiting: Delivery<Message>[] = [];
  readonly #writing = new Map<Delivery<Message>[], Promise<void>>();
  #bytes = 0;
  #hurried = false;
  #busy = false;
  #draining?: Promise<void>;
  #wake?: () => void;
  #madeRoom?: () => void;

  constructor(write: Write<Message>) {
    this.#write = write;
  }

  get held(): Delivery<Message>[] {
    return this.#waiting.concat(...this.#writing.keys());
  }

  add(delivery: Delivery<Message>): void {
    this.#waiting.push(delivery);
    this.#bytes += delivery.bytes;
    this.#draining ??= this.#drain();
    if (this.#hasEnough()) this.#wake?.();
  }

  /** Resolves once less than a whole batch waits, and reading more would not hold up the one being written. */
  async room(): Promise<void> {
    while (this.#busy || this.#bytes >= ENOUGH_BYTES) {
      await new Promise<void>((resolve) => {
        this.#madeRoom = resolve;
      });
    }
  }

  /** Writes what has gathered without waiting for more. Resolves once nothing is left. */
  async hurry(): Promise<void> {
    this.#hurried = this.#waiting.length > 0;
    this.#wake?.();
    await this.#draining;
    await Promise.all(this.#writing.values());
  }

  #hasEnough(): boolean {
    return this.#hurried || this.#bytes >= ENOUGH_BYTES || this.#waiting.length >= ENOUGH_DELIVERIES;
  }

  async #linger(): Promise<void> {
    let timer: NodeJS.Timeout | undefined;
    await new Promise<void>((resolve) => {
      this.#wake = resolve;
      timer = setTimeout(resolve, LINGER_MS);
    });
    clearTimeout(timer);
  }

  async #drain(): Promise<void> {
    while (this.#waiting.length > 0) {
      if (!this.#hasEnough()) await this.#linger();
      const batch = this.#take();
      this.#busy = true;
      await new Promise<void>((idle) => {
        const written = this.#write(batch, idle).then(() => {
          this.#writing.delete(batch);
          idle();
        });
        this.#writing.set(batch, written);
      });
      this.#busy = false;
      this.#madeRoom?.();
    }
    this.#draining = undefined;
  }

  #take(): Delivery<Message>[] {
    let bytes = 0;
    let count = 0;
    const most = Math.min(this.#waiting.length, ENOUGH_DELIVERIES);
    while (count < most && bytes < BATCH_BYTES) bytes += this.#waiting[count++]?.bytes ?? 0;
    this.#bytes -= bytes;
    this.#hurried &&= count < this.#waiting.length;
    return this.#waiting.splice(0, count);
  }
}
