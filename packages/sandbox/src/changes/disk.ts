import { createHash } from "node:crypto";
import { closeSync, constants, fstatSync, openSync, readlinkSync, readSync, realpathSync, type Stats } from "node:fs";
import { basename, dirname } from "node:path";
import { pace } from "../pace.ts";
import { isMissing, statIfThere } from "../paths.ts";
import { type BytePath, bytesOf, type Entry, type Fingerprint } from "./change.ts";

const O_PATH = 0o10000000;
const CHUNK_BYTES = 1024 * 1024;

/** A way to a path that no link can divert: its name within a folder that is held open. */
export type Anchored = Buffer;

/** Calls `use` with the path, or with nothing if its folder is missing or is reached through a link. */
export async function anchored<Value>(
  path: BytePath,
  use: (at: Anchored | undefined) => Value | Promise<Value>,
): Promise<Value> {
  await pace();
  if (process.platform !== "linux") return use(isGenuine(dirname(path)) ? bytesOf(path) : undefined);
  let folder: number;
  try {
    folder = openSync(bytesOf(dirname(path)), O_PATH | constants.O_DIRECTORY);
  } catch (error) {
    if (isMissing(error)) return use(undefined);
    throw error;
  }
  try {
    const genuine = readlinkSync(`/proc/self/fd/${folder}`, "latin1") === dirname(path);
    return await use(genuine ? bytesOf(`/proc/self/fd/${folder}/${basename(path)}`) : undefined);
  } finally {
    closeSync(folder);
  }
}

/** Only Linux can name a path within an open folder. Elsewhere a link could still be put there after this check. */
function isGenuine(folder: BytePath): boolean {
  const isFolder = statIfThere(bytesOf(folder))?.isDirectory() ?? false;
  return isFolder && realpathSync.native(bytesOf(folder), "latin1") === folder;
}

/** Calls `use` with a way to the very file or folder at `at`, for calls that would follow a link. */
export function pinned(at: Anchored, use: (path: string | Buffer) => void): void {
  if (process.platform !== "linux") {
    if (!statIfThere(at)?.isSymbolicLink()) use(at);
    return;
  }
  const descriptor = openSync(at, O_PATH | constants.O_NOFOLLOW);
  try {
    if (fstatSync(descriptor).isSymbolicLink()) throw new Error("a link has taken the place of a file");
    use(`/proc/self/fd/${descriptor}`);
  } finally {
    closeSync(descriptor);
  }
}

/** Reads a file through, and hands each chunk to `keep`. */
export async function fingerprint(at: Buffer, keep?: (chunk: Buffer) => void): Promise<Fingerprint> {
  const descriptor = openSync(at, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    const { size } = fstatSync(descriptor);
    const [sha256, sha1] = [createHash("sha256"), createHash("sha1")];
    const hash = (data: string | Buffer): unknown => [sha256.update(data), sha1.update(data)];
    hash(`blob ${size}\0`);
    const buffer = Buffer.allocUnsafe(Math.min(size, CHUNK_BYTES));
    for (let left = size; left > 0; await pace()) {
      const chunk = buffer.subarray(0, readSync(descriptor, buffer, 0, Math.min(left, buffer.length), null));
      if (chunk.length === 0) break;
      hash(chunk);
      keep?.(chunk);
      left -= chunk.length;
    }
    return { size, hash: sha256.digest("hex"), sha1: sha1.digest("hex") };
  } finally {
    closeSync(descriptor);
  }
}

export async function entryOf(
  at: Buffer,
  stats: Stats,
  read: (at: Buffer) => Promise<Fingerprint> = fingerprint,
): Promise<Entry> {
  const mode = stats.mode & 0o7777;
  if (stats.isDirectory()) return { type: "folder", mode };
  if (stats.isSymbolicLink()) return { type: "link", target: readlinkSync(at, "latin1") };
  return stats.isFile() ? { type: "file", mode, modifiedAt: stats.mtimeMs, ...(await read(at)) } : { type: "special" };
}

/** What stands at a path now. A file that its owner may not read is taken for `expected` if its size and time agree. */
export async function currentEntry(at: Anchored | undefined, expected: Entry | undefined): Promise<Entry | undefined> {
  const stats = at && statIfThere(at);
  if (!at || !stats) return undefined;
  const unreadable = stats.isFile() && !(stats.mode & 0o400);
  if (unreadable && expected?.type === "file") {
    const agrees = stats.size === expected.size && Math.abs(stats.mtimeMs - expected.modifiedAt) < 1;
    if (agrees) return { ...expected, mode: stats.mode & 0o7777 };
  }
  return entryOf(at, stats);
}
