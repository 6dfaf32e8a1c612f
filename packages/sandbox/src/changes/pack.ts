import { closeSync, ftruncateSync, openSync, readSync, writeSync } from "node:fs";
import { pace } from "../pace.ts";
import type { Fingerprint } from "./change.ts";
import { fingerprint } from "./disk.ts";

/** Authenticated encryption, with keys that the caller holds. */
export interface Cipher {
  encrypt(plain: Buffer): Buffer;
  decrypt(sealed: Buffer): Buffer;
}

/** For each content hash, where its first encrypted chunk starts and then the length of each. */
export type PackIndex = Record<string, [start: number, ...lengths: number[]]>;

export function writeAll(descriptor: number, data: Buffer, position: number): void {
  for (let done = 0; done < data.length; )
    done += writeSync(descriptor, data, done, data.length - done, position + done);
}

/** The contents of a change set's files, old and new, encrypted in one file. */
export class Pack {
  readonly index: PackIndex;
  readonly #descriptor: number;
  readonly #cipher: Cipher;
  #size = 0;

  /** Without an index, starts a new pack. */
  constructor(file: string, cipher: Cipher, index?: PackIndex) {
    this.#descriptor = openSync(file, index ? "r" : "wx+", 0o600);
    this.#cipher = cipher;
    this.index = index ?? {};
  }

  async add(file: Buffer): Promise<Fingerprint> {
    const start = this.#size;
    const lengths: number[] = [];
    const print = await fingerprint(file, (chunk) => {
      const sealed = this.#cipher.encrypt(chunk);
      writeAll(this.#descriptor, sealed, this.#size);
      this.#size += sealed.length;
      lengths.push(sealed.length);
    });
    if (this.has(print.hash)) {
      this.#size = start;
      ftruncateSync(this.#descriptor, start);
    } else this.index[print.hash] = [start, ...lengths];
    return print;
  }

  has(hash: string): boolean {
    return hash in this.index;
  }

  async *chunks(hash: string): AsyncGenerator<Buffer> {
    const [start, ...lengths] = this.index[hash] ?? [];
    if (start === undefined) throw new Error("its old content was too large to keep");
    let position = start;
    for (const length of lengths) {
      const sealed = Buffer.allocUnsafe(length);
      position += readSync(this.#descriptor, sealed, 0, length, position);
      yield this.#cipher.decrypt(sealed);
      await pace();
    }
  }

  async read(hash: string): Promise<Buffer> {
    const chunks: Buffer[] = [];
    for await (const chunk of this.chunks(hash)) chunks.push(chunk);
    return Buffer.concat(chunks);
  }

  close(): void {
    closeSync(this.#descriptor);
  }
}
