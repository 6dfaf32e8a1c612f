import { utimesSync } from "node:fs";
import { dirname } from "node:path";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { flush, type Manifest } from "../changes/shelves.ts";
import type { ChangeStore } from "../changes/store.ts";

/** Encrypted content of any size, as the names of its chunks. */
export type Blob = string[];

export interface BlobWriter {
  push(data: Buffer): void;
  end(): Blob;
}

/** Chooses the chunks' size, and has them compressed. */
const TYPICAL_BYTES = 4 * 2 ** 20;

type Stored<Value> = Manifest & { value: Value };

/** What one task keeps in the change store, where it is encrypted and pruned as changes to files are. */
export class Saves {
  readonly #store: ChangeStore;
  readonly #names: { run: string; approved?: string };
  readonly #system: string;

  constructor(store: ChangeStore, system: string, names: { run: string; approved?: string }) {
    [this.#store, this.#system, this.#names] = [store, system, names];
  }

  /** The name under which its undo data is kept. */
  get undoName(): string {
    return `${this.#names.run}-undo`;
  }

  /** Keeps something with the preview, for the run that follows its approval. */
  forRun<Value>(fill: (newBlob: () => BlobWriter) => Promise<Value>): Promise<Value> {
    return this.#save(this.#names.run, fill);
  }

  fromPreview<Value>(): Value | undefined {
    const { approved } = this.#names;
    return approved ? this.#store.shelves.read<Stored<Value>>("held", approved)?.value : undefined;
  }

  /** Call it before `decide`. Where `fill` gives nothing, the change has no undo. */
  async forUndo<Value extends object>(fill: (newBlob: () => BlobWriter) => Promise<Value | undefined>): Promise<void> {
    await this.#save(this.undoName, async (newBlob) => {
      const value = await fill(newBlob);
      return value && { ...value, system: this.#system };
    });
  }

  /** Brings the undo data up to date with what the change turned out to be. */
  amendUndo<Value extends object>(fields: Value): void {
    const stored = this.#store.shelves.read<Stored<object>>("applied", this.undoName);
    const amended = stored && { ...stored, value: { ...stored.value, ...fields } };
    if (amended) this.#store.shelves.write("applied", this.undoName, amended);
  }

  /** Makes the undo data last, as the change is about to be made. False where there is none. */
  async commitUndo(): Promise<boolean> {
    const { shelves, contents } = this.#store;
    const stored = shelves.read("held", this.undoName);
    if (!stored) return false;
    shelves.move(this.undoName, "held", "applied");
    const manifest = shelves.pathOf("applied", this.undoName);
    utimesSync(manifest, new Date(), new Date());
    const files = [manifest, ...(stored.chunks ?? []).map((name) => contents.pathOf(name))];
    for (const path of new Set([...files, ...files.map(dirname)])) await flush(path);
    return true;
  }

  /** Drops undo data that was not committed. */
  dropHeld(): void {
    this.#store.shelves.remove("held", this.undoName);
  }

  read(chunks: Blob): Promise<Buffer> {
    return this.#store.contents.read({ chunks });
  }

  async *lines(chunks: Blob): AsyncGenerator<string> {
    yield* createInterface({ input: Readable.from(this.#store.contents.stream({ chunks }), { highWaterMark: 1 }) });
  }

  #save<Value>(name: string, fill: (newBlob: () => BlobWriter) => Promise<Value>): Promise<Value> {
    const work = async (): Promise<Value> => {
      const blobs: Blob[] = [];
      const value = await fill(() => {
        const { chunker, chunks } = this.#store.contents.writer(TYPICAL_BYTES);
        blobs.push(chunks);
        return {
          push: (data) => chunker.push(data),
          end(): Blob {
            chunker.end();
            return chunks;
          },
        };
      });
      const stored: Stored<Value> = { changes: [], chunks: blobs.flat(), value };
      if (value === undefined) this.#store.shelves.remove("held", name);
      else this.#store.add("held", name, stored);
      return value;
    };
    return this.#store.withinRoom(() => this.#store.using(work));
  }
}

export function savedForUndo<Value>(store: ChangeStore, name: string): Value | undefined {
  return store.shelves.read<Stored<Value>>("applied", name)?.value;
}

export function blobOf(writer: BlobWriter, content: Buffer): Blob {
  writer.push(content);
  return writer.end();
}
