import { randomUUID } from "node:crypto";
import type { Sealed } from "#lifecycle";
import { HoldpointError } from "#protocol";
import type { Keyring } from "./secrets/keyring.ts";
import type { Store } from "./store.ts";

const INLINE_CHARACTERS = 32 * 1024;
const PIECE_CHARACTERS = 512 * 1024;

/** Keeps raw actions and output, which may hold secrets, unreadable in NATS. */
export class Vault {
  readonly #keyring: Keyring;
  readonly #pieces: Store<string>;

  constructor(keyring: Keyring, pieces: Store<string>) {
    this.#keyring = keyring;
    this.#pieces = pieces;
  }

  async seal<Value>(value: Value): Promise<Sealed<Value>> {
    const text = this.#keyring.encrypt(Buffer.from(JSON.stringify(value))).toString("base64");
    if (text.length <= INLINE_CHARACTERS) return { inline: text };
    const ref = randomUUID();
    const pieces = Math.ceil(text.length / PIECE_CHARACTERS);
    for (let index = 0; index < pieces; index++) {
      await this.#pieces.put(`${ref}.${index}`, text.slice(index * PIECE_CHARACTERS, (index + 1) * PIECE_CHARACTERS));
    }
    return { ref, pieces };
  }

  async open<Value>(sealed: Sealed<Value>): Promise<Value> {
    const text = "inline" in sealed ? sealed.inline : await this.#gather(sealed.ref, sealed.pieces);
    return JSON.parse(this.#keyring.decrypt(Buffer.from(text, "base64")).toString());
  }

  async #gather(ref: string, count: number): Promise<string> {
    const pieces = await Promise.all(Array.from({ length: count }, (_, index) => this.#pieces.get(`${ref}.${index}`)));
    if (pieces.includes(undefined)) {
      throw new HoldpointError("not_found", "The raw data has expired. The audit trail keeps a redacted record.");
    }
    return pieces.join("");
  }
}
