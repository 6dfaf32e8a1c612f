const MOST_KEPT = 100_000;

/** Sessions of which this replica knows something. It forgets them all when full, so knowing may only save work. */
export class KnownSessions {
  readonly #keys = new Set<string>();

  has(agent: string, session = ""): boolean {
    return this.#keys.has(`${agent} ${session}`);
  }

  add(agent: string, session = ""): void {
    if (this.#keys.size >= MOST_KEPT) this.clear();
    this.#keys.add(`${agent} ${session}`);
  }

  delete(agent: string, session = ""): void {
    this.#keys.delete(`${agent} ${session}`);
  }

  clear(): void {
    this.#keys.clear();
  }
}
