interface Waiting<Item> {
  item: Item;
  size: number;
  sent(): void;
  failed(error: unknown): void;
}

interface Limits {
  /** A batch holds at most this much, or else one item. */
  mostSize?: number;
  mostItems?: number;
  /** How long a batch that is not full waits for more items. Without it, only a send under way makes items wait. */
  lingerMs?: number;
}

/** Sends items that wait together as one batch, in order and one batch at a time, so that they share a disk flush. */
export class Batches<Item> {
  readonly #send: (items: Item[]) => Promise<unknown>;
  readonly #limits: Required<Limits>;
  readonly #waiting: Waiting<Item>[] = [];
  #waitingSize = 0;
  #isFlushing = false;
  #isDraining = false;
  #sending?: Promise<void>;
  #stopLingering?: () => void;

  constructor(send: (items: Item[]) => Promise<unknown>, limits: Limits = {}) {
    this.#send = send;
    this.#limits = { mostSize: Infinity, mostItems: Infinity, lingerMs: 0, ...limits };
  }

  /** Settles as the send of the item's batch does. */
  add(item: Item, size = 1): Promise<void> {
    return new Promise((sent, failed) => {
      this.#waiting.push({ item, size, sent, failed });
      this.#waitingSize += size;
      if (!this.#isDraining) void this.#drain();
      else if (this.#isReady) this.#stopLingering?.();
    });
  }

  /** Sends what waits now without lingering. */
  flush(): void {
    this.#isFlushing = this.#waiting.length > 0;
    this.#stopLingering?.();
  }

  /** Resolves once no send is under way. For a caller that must not gather faster than batches leave. */
  async room(): Promise<void> {
    while (this.#sending) await this.#sending;
  }

  get #isReady(): boolean {
    const { mostSize, mostItems, lingerMs } = this.#limits;
    return lingerMs === 0 || this.#isFlushing || this.#waitingSize >= mostSize || this.#waiting.length >= mostItems;
  }

  async #linger(): Promise<void> {
    let timer: NodeJS.Timeout | undefined;
    await new Promise<void>((resolve) => {
      this.#stopLingering = resolve;
      timer = setTimeout(resolve, this.#limits.lingerMs);
    });
    clearTimeout(timer);
  }

  async #drain(): Promise<void> {
    this.#isDraining = true;
    while (this.#waiting.length > 0) {
      if (!this.#isReady) await this.#linger();
      this.#sending = this.#deliver(this.#take());
      await this.#sending;
      this.#sending = undefined;
    }
    this.#isDraining = false;
  }

  #take(): Waiting<Item>[] {
    const { mostSize, mostItems } = this.#limits;
    let [count, taken] = [0, 0];
    for (const { size } of this.#waiting) {
      if (count === mostItems || (count > 0 && taken + size > mostSize)) break;
      [count, taken] = [count + 1, taken + size];
    }
    this.#waitingSize -= taken;
    this.#isFlushing &&= count < this.#waiting.length;
    return this.#waiting.splice(0, count);
  }

  async #deliver(batch: Waiting<Item>[]): Promise<void> {
    try {
      await this.#send(batch.map(({ item }) => item));
      for (const { sent } of batch) sent();
    } catch (error) {
      for (const { failed } of batch) failed(error);
    }
  }
}
