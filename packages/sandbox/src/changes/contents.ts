import { mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { needRoom } from "../free-space.ts";
import { pace } from "../pace.ts";
import { statIfThere } from "../paths.ts";
import type { Fingerprint } from "./change.ts";
import { Chunker } from "./chunker.ts";
import { type Cipher, seal, unseal } from "./cipher.ts";
import { fingerprint } from "./disk.ts";

/** Below a disk block nothing is gained, and larger files are mostly compressed already. */
const COMPRESSED = { chunksFrom: 4000, filesUpTo: 4 * 2 ** 20 };
export const BLOCK_BYTES = 4096;

export const onDisk = (bytes: number): number => Math.ceil(bytes / BLOCK_BYTES) * BLOCK_BYTES;

/** Files' contents, in encrypted chunks that are named after what they hold, and so stored once. */
export class Contents {
  /** What this process has added, for the store to collect. */
  addedBytes = 0;
  readonly #folder: string;
  readonly #cipher: Cipher;

  constructor(folder: string, cipher: Cipher) {
    this.#folder = folder;
    this.#cipher = cipher;
  }

  async add(file: Buffer): Promise<Fingerprint> {
    const { chunker, chunks } = this.writer(statIfThere(file)?.size ?? 0);
    const print = await fingerprint(file, (data) => chunker.push(data));
    chunker.end();
    return { ...print, chunks };
  }

  /** `chunks` fills as the chunker is fed. */
  writer(size: number): { chunker: Chunker; chunks: string[] } {
    const chunks: string[] = [];
    const compresses = (chunk: Buffer): boolean =>
      size <= COMPRESSED.filesUpTo && chunk.length >= COMPRESSED.chunksFrom;
    return { chunks, chunker: new Chunker(size, (chunk) => chunks.push(this.#put(chunk, compresses(chunk)))) };
  }

  async *stream({ chunks }: Pick<Fingerprint, "chunks">): AsyncGenerator<Buffer> {
    if (!chunks) throw new Error("its old content was too large to keep");
    for (const name of chunks) {
      yield unseal(this.#cipher, readFileSync(this.pathOf(name)));
      await pace();
    }
  }

  async read(file: Pick<Fingerprint, "chunks">): Promise<Buffer> {
    const chunks: Buffer[] = [];
    for await (const chunk of this.stream(file)) chunks.push(chunk);
    return Buffer.concat(chunks);
  }

  pathOf(name: string): string {
    return `${this.#folder}/${name.slice(0, 2)}/${name.slice(2)}`;
  }

  /** Every chunk, and every draft that a crash has left. */
  names(): string[] {
    const groups = statIfThere(this.#folder) ? readdirSync(this.#folder) : [];
    return groups.flatMap((group) => readdirSync(join(this.#folder, group)).map((rest) => group + rest));
  }

  #put(chunk: Buffer, compress: boolean): string {
    const name = this.#cipher.keyedHash(chunk).toString("hex", 0, 16);
    const path = this.pathOf(name);
    // A power cut can leave an empty file under the final name.
    if (statIfThere(path)?.size) return name;
    const [sealed, draft] = [seal(this.#cipher, chunk, compress), `${path}.${Math.random().toString(36).slice(2)}`];
    needRoom(dirname(this.#folder), "Saving the files", onDisk(sealed.length), this.addedBytes);
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    writeFileSync(draft, sealed, { mode: 0o600 });
    renameSync(draft, path);
    this.addedBytes += onDisk(sealed.length);
    return name;
  }
}
