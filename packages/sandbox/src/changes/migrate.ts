// In version 1 a change set was a folder, with a manifest and one file that held all its contents.
import { closeSync, openSync, readdirSync, readFileSync, readSync, statSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { pace } from "../pace.ts";
import { removeTree } from "../remove.ts";
import { chunksOf } from "./change.ts";
import type { Cipher } from "./cipher.ts";
import type { Contents } from "./contents.ts";
import { flush, type Manifest, SHELVES, type Shelves } from "./shelves.ts";

/** For each content hash, where its first encrypted piece starts and then the length of each. */
type Index = Record<string, [start: number, ...lengths: number[]]>;

function readManifest(folder: string, cipher: Cipher): (Manifest & { version: number; index: Index }) | undefined {
  try {
    return JSON.parse(cipher.decrypt(readFileSync(join(folder, "manifest"))).toString());
  } catch {
    // It was never finished, or its key is not at hand. It stays as it is.
    return undefined;
  }
}

async function copyContents(
  folder: string,
  { changes }: Manifest,
  index: Index,
  cipher: Cipher,
  contents: Contents,
): Promise<true> {
  const descriptor = openSync(join(folder, "contents"), "r");
  try {
    for (const entry of changes.flatMap(({ before, after }) => [before, after])) {
      if (entry?.type !== "file") continue;
      let [position, ...lengths] = index[entry.hash] ?? [];
      if (position === undefined) continue;
      const { chunker, chunks } = contents.writer(entry.size);
      for (const length of lengths) {
        const sealed = Buffer.allocUnsafe(length);
        position += readSync(descriptor, sealed, 0, length, position);
        chunker.push(cipher.decrypt(sealed));
        await pace();
      }
      chunker.end();
      entry.chunks = chunks;
    }
    return true;
  } finally {
    closeSync(descriptor);
  }
}

/** A folder goes only once its new form is on disk, so a crash loses nothing. */
export async function migrate(shelves: Shelves, contents: Contents, cipher: Cipher): Promise<void> {
  for (const shelf of SHELVES) {
    for (const found of readdirSync(join(shelves.folder, shelf), { withFileTypes: true })) {
      const folder = join(shelves.folder, shelf, found.name);
      const old = found.isDirectory() ? readManifest(folder, cipher) : undefined;
      if (old?.version !== 1) continue;
      const { version: _version, index, ...manifest } = old;
      // A damaged one stays as it is, and must not keep the executor from starting.
      if (!(await copyContents(folder, manifest, index, cipher, contents).catch(() => false))) continue;
      const id = decodeURIComponent(found.name);
      const { atime, mtime } = statSync(join(folder, "manifest"));
      shelves.write(shelf, id, manifest);
      utimesSync(shelves.pathOf(shelf, id), atime, mtime);
      for (const name of new Set(chunksOf(manifest.changes))) await flush(contents.pathOf(name));
      await flush(shelves.pathOf(shelf, id));
      await removeTree(folder);
    }
  }
}
