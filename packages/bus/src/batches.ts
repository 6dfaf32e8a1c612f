interface Waiting<Item> {
  item: Item;
  size: number;
  sent(): void;
  failed(error: unknown): void;
}

interface Limits {
  /** A batch holds at most this much, or else one item. */
  mostSize: number;
  /** How long a batch that is not full waits for company. Without it, only a send under way makes items wait. */
  lingerMs?: number;
}

/** Sends items that wait together as one message, in order, so that a busy service pays for few writes. */
export class Batches<Item> {
  readonly #send: (items: Item[]) => Promise<unknown>;
  readonly #limits: Limits;
  readonly #waiting: Waiting<Item>[] = [];
  #waitingSize = 0;
  #isDraining = false;
  #stopLingering?: () => void;

  constructor(send: (items: Item[]) => Promise<unknown>, limits: Limits) {
    this.#send = send;
    this.#limits = limits;
  }

  /** Settles as the send of the item's batch does. */
  add(item: Item, size = 1): Promise<void> {
    return new Promise((sent, failed) => {
      this.#waiting.push({ item, size, sent, failed });
      this.#waitingSize += size;
      if (!this.#isDraining) void this.#drain();
      else if (this.#isFull) this.#stopLingering?.();
    });
  }

  get #isFull(): boolean {
    return this.#waitingSize >= this.#limits.mostSize;
  }

  async #linger(ms: number): Promise<void> {
    let timer: NodeJS.Timeout | undefined;
    await new Promise<void>((resolve) => {
      this.#stopLingering = resolve;
      timer = setTimeout(resolve, ms);
    });
    clearTimeout(timer);
  }

  async #drain(): Promise<void> {
    this.#isDraining = true;
    const { lingerMs } = this.#limits;
    while (this.#waiting.length > 0) {
      if (lingerMs && !this.#isFull) await this.#linger(lingerMs);
      this.#waitingSize = 0;
      await Promise.all(this.#divide(this.#waiting.splice(0)).map((batch) => this.#deliver(batch)));
    }
    this.#isDraining = false;
  }

  #divide(all: Waiting<Item>[]): Waiting<Item>[][] {
    const batches: Waiting<Item>[][] = [];
    let room = -1;
    for (const each of all) {
      if (each.size > room) {
        batches.push([]);
        room = this.#limits.mostSize;
      }
      batches.at(-1)?.push(each);
      room -= each.size;
    }
    return batches;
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
