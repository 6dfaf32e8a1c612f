export const PER_TURN = 64;

/**
 * Lets a few handlers start in each turn of the event loop, in order. A burst that started all at once would send
 * nothing until all of it was worked out, and would live long enough to need a full collection.
 */
export class Turns {
  readonly #waiting: (() => void)[] = [];
  #started = 0;

  /** Returns nothing where the caller may go on at once. */
  take(): Promise<void> | undefined {
    if (this.#started === PER_TURN) return new Promise((start) => this.#waiting.push(start));
    if (++this.#started === PER_TURN) setImmediate(() => this.#next());
    return undefined;
  }

  #next(): void {
    const starting = this.#waiting.splice(0, PER_TURN);
    this.#started = starting.length;
    if (this.#started === PER_TURN) setImmediate(() => this.#next());
    for (const start of starting) start();
  }
}
