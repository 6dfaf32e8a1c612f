import { randomUUID } from "node:crypto";
import { mkdir, readdir, readFile, rename, rm, stat, utimes, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { HoldpointError, sha256 } from "#protocol";
import { type Cipher, needRoom } from "#sandbox";

/** As base64, a piece fits in the smallest message that NATS may be set to. */
const PIECE_BYTES = 512 * 1024;
const MOST_BYTES = 2 ** 30;
/** A rehearsal's output must outlast the longest wait for approval. */
const KEPT_MS = 8 * 86_400_000;

/** Streams that a result's text cannot hold, encrypted and by their hash. They are on disk so that they never fill NATS. */
export class RawOutput {
  readonly #folder: string;
  readonly #cipher: Cipher;
  #underWay = 0;

  constructor(folder: string, cipher: Cipher) {
    [this.#folder, this.#cipher] = [folder, cipher];
  }

  /** Throws `NoRoom` unless it fits beside the others that are being written. */
  async keep(output: Buffer): Promise<void> {
    needRoom(dirname(this.#folder), "Keeping all of its output", this.#underWay + output.length);
    this.#underWay += output.length;
    await this.#write(output).finally(() => (this.#underWay -= output.length));
  }

  async #write(output: Buffer): Promise<void> {
    const folder = join(this.#folder, sha256(output));
    await mkdir(folder, { recursive: true, mode: 0o700 });
    await utimes(folder, new Date(), new Date());
    // Another run may have printed the same, and be read meanwhile.
    const draft = join(folder, randomUUID());
    for (let piece = 0; piece * PIECE_BYTES < output.length; piece++) {
      await writeFile(draft, this.#cipher.encrypt(output.subarray(piece * PIECE_BYTES, (piece + 1) * PIECE_BYTES)));
      await rename(draft, join(folder, String(piece)));
    }
  }

  async read(hash: string, piece: number): Promise<Buffer> {
    const isNamed = /^[\da-f]{64}$/.test(hash) && Number.isInteger(piece);
    const sealed = isNamed && (await readFile(join(this.#folder, hash, String(piece))).catch(() => undefined));
    if (!sealed) throw new HoldpointError("not_found", "The executor no longer has all of that output.");
    return this.#cipher.decrypt(sealed);
  }

  /** The oldest go first. */
  async sweep(): Promise<void> {
    const kept: { folder: string; time: number }[] = [];
    for (const name of await readdir(this.#folder).catch(() => [])) {
      const folder = join(this.#folder, name);
      kept.push({ folder, time: (await stat(folder).catch(() => undefined))?.mtimeMs ?? 0 });
    }
    let bytes = 0;
    for (const { folder, time } of kept.sort((first, second) => second.time - first.time)) {
      if (bytes > MOST_BYTES || Date.now() - time > KEPT_MS) await rm(folder, { recursive: true, force: true });
      else
        for (const piece of await readdir(folder).catch(() => []))
          bytes += (await stat(join(folder, piece)).catch(() => undefined))?.size ?? 0;
    }
  }
}
