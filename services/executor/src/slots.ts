/** Beyond this, a party's tasks wait in NATS and not in memory. */
const MOST_WAITING = 256;

interface Waiter {
  issuedAt: number;
  start(): void;
}

interface Party {
  running: number;
  /** Oldest first. */
  waiting: Waiter[];
}

/**
 * Bounds how many tasks run at once. A running task cannot be made to give way, so a party starts another only while it
 * has fewer running than there are slots free. That leaves room for whoever comes later.
 */
export class Slots {
  readonly #parties = new Map<string, Party>();
  #free: number;

  constructor(size: number) {
    this.#free = size;
  }

  isCrowded(name: string): boolean {
    return (this.#parties.get(name)?.waiting.length ?? 0) >= MOST_WAITING;
  }

  /** Resolves with a function that frees the slot, or with nothing if `signal` fires first. */
  acquire(name: string, issuedAt: number, signal: AbortSignal): Promise<(() => void) | undefined> {
    if (signal.aborted) return Promise.resolve(undefined);
    const party = this.#parties.get(name) ?? { running: 0, waiting: [] };
    this.#parties.set(name, party);
    return new Promise((resolve) => {
      const release = (): void => {
        party.running--;
        this.#free++;
        this.#fill();
      };
      const leave = (): void => {
        party.waiting.splice(party.waiting.indexOf(waiter), 1);
        resolve(undefined);
      };
      const start = (): void => {
        signal.removeEventListener("abort", leave);
        resolve(release);
      };
      const waiter = { issuedAt, start };
      signal.addEventListener("abort", leave);
      party.waiting.splice(party.waiting.findLastIndex((other) => other.issuedAt <= issuedAt) + 1, 0, waiter);
      this.#fill();
    });
  }

  /** The party with the fewest running goes first, and of those the one that has waited longest. */
  #fill(): void {
    const oldest = ({ waiting }: Party): number => waiting[0]?.issuedAt ?? 0;
    for (;;) {
      for (const [name, { running, waiting }] of this.#parties)
        if (running === 0 && waiting.length === 0) this.#parties.delete(name);
      const [next] = [...this.#parties.values()]
        .filter(({ running, waiting }) => waiting.length > 0 && running < this.#free)
        .sort((first, second) => first.running - second.running || oldest(first) - oldest(second));
      if (!next) return;
      next.running++;
      this.#free--;
      next.waiting.shift()?.start();
    }
  }
}
