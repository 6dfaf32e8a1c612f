import { keyOf } from "./addresses.ts";
import type { Address } from "./doorway.ts";

/** By host and port. It outlasts the run, and belongs to one command. */
export interface RememberedServers {
  has(server: string): boolean;
  add(server: string): unknown;
}

const MOST_KEPT = 1024;

/** The servers whose TLS the gate cannot read. One that is found to be so is passed on whole from the command's next run. */
export class UnreadServers {
  readonly #remembered: RememberedServers;
  readonly #say: (note: string) => void;
  readonly #found = new Set<string>();
  readonly #trusting = new Set<string>();
  readonly #doubted = new Map<string, Address>();

  constructor(remembered: RememberedServers, say: (note: string) => void) {
    [this.#remembered, this.#say] = [remembered, say];
  }

  has(to: Address): boolean {
    return this.#remembered.has(keyOf(to)) && !this.#found.has(keyOf(to));
  }

  add(to: Address, why: string): void {
    if (this.#found.size >= MOST_KEPT) return;
    this.#found.add(keyOf(to));
    this.#remembered.add(keyOf(to));
    this.#say(
      `The gate cannot read what is sent to ${keyOf(to)}. ${why} Run the command again, and its connection is judged as a whole.`,
    );
  }

  /** A client has spoken through the gate's certificate. */
  trusted(to: Address): void {
    if (this.#trusting.size < MOST_KEPT) this.#trusting.add(keyOf(to));
  }

  /** A client has left in the handshake or just after. Without an alert it may only have had nothing to say. */
  left(to: Address, hasAlerted: boolean): void {
    if (this.#trusting.has(keyOf(to))) return;
    if (hasAlerted) this.add(to, "The client does not trust the gate's certificate.");
    else if (this.#doubted.size < MOST_KEPT) this.#doubted.set(keyOf(to), to);
  }

  commandFailed(): void {
    for (const to of this.#doubted.values()) this.left(to, true);
  }
}
