import {
  chmodSync,
  closeSync,
  fchmodSync,
  futimesSync,
  lchownSync,
  mkdirSync,
  openSync,
  renameSync,
  rmdirSync,
  rmSync,
  symlinkSync,
  unlinkSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { dirname } from "node:path";
import { errorCode, statIfThere } from "../paths.ts";
import { type BytePath, bytesOf, type Change, type Entry, type FileEntry, sameContent } from "./change.ts";
import { type Contents, onDisk } from "./contents.ts";
import { type Anchored, anchored, currentEntry, pinned } from "./disk.ts";

/** One name is enough under the store's lock, and lets a later run clear what a crash has left. */
export const PARTIAL = ".holdpoint-partial";

const partialBeside = (at: Anchored): Buffer => bytesOf(`${dirname(at.toString("latin1"))}/${PARTIAL}`);

/**
 * Takes each path from its `before` to its `after`. Every step is atomic and can be repeated,
 * so running it again finishes a run that was cut short.
 */
export async function transition(changes: Change[], contents: Contents): Promise<void> {
  for (const { path, before } of changes) {
    if (before?.type === "folder") await anchored(path, openFolder);
  }
  for (const { path, before, after } of changes.toReversed()) {
    // A file or a link takes the place of another in one step, by renaming.
    const inTheWay = !after || after.type === "special" || (before?.type === "folder") !== (after.type === "folder");
    if (before && inTheWay) await anchored(path, (at) => at && remove(at, before));
  }
  for (const change of changes) {
    const { path, after } = change;
    if (after) await anchored(path, (at) => place(at, change, after, contents));
  }
  for (const { path, after } of changes.toReversed()) {
    if (after?.type === "folder") await anchored(path, (at) => at && pinned(at, (it) => chmodSync(it, after.mode)));
  }
}

/** The most space that a transition adds at any moment. What goes is removed first, and a file is replaced by a copy. */
export function peakGrowth(changes: Change[]): number {
  const sizeOf = (entry?: Entry): number => (entry ? onDisk(entry.type === "file" ? entry.size : 1) : 0);
  let growth = -changes.reduce((sum, { before, after }) => sum + (after ? 0 : sizeOf(before)), 0);
  let peak = 0;
  for (const { before, after } of changes) {
    if (!after || sameContent(before, after)) continue;
    peak = Math.max(peak, growth + sizeOf(after));
    growth += sizeOf(after) - sizeOf(before);
  }
  return peak;
}

/** The part of a transition that is still safe after a crash: paths that someone has changed since are left alone. */
export async function stillSafe(changes: Change[]): Promise<{ safe: Change[]; skipped: BytePath[] }> {
  const safe: Change[] = [];
  const skipped: BytePath[] = [];
  const folders = new Set<BytePath>();
  for (const change of changes) {
    const { path, before, after } = change;
    const isSafe = await anchored(path, async (at) => {
      if (!at) return !after || folders.has(dirname(path));
      rmSync(partialBeside(at), { force: true });
      const current = await currentEntry(at, after ?? before);
      if (current?.type === "folder") openFolder(at);
      return !current || sameContent(current, before) || sameContent(current, after);
    });
    if (isSafe && after?.type === "folder") folders.add(path);
    if (isSafe) safe.push(change);
    else skipped.push(path);
  }
  return { safe, skipped };
}

function openFolder(at: Anchored | undefined): void {
  const stats = at && statIfThere(at);
  if (at && stats?.isDirectory() && (stats.mode & 0o700) !== 0o700)
    pinned(at, (it) => chmodSync(it, stats.mode | 0o700));
}

function remove(at: Anchored, before: Entry): void {
  const stats = statIfThere(at);
  if (!stats || stats.isDirectory() !== (before.type === "folder")) return;
  try {
    if (stats.isDirectory()) {
      rmSync(Buffer.concat([at, bytesOf(`/${PARTIAL}`)]), { force: true });
      rmdirSync(at);
    } else unlinkSync(at);
  } catch (error) {
    // Someone has put a file there since the check, and it stays.
    if (errorCode(error) !== "ENOTEMPTY") throw error;
  }
}

async function place(at: Anchored | undefined, { before }: Change, after: Entry, contents: Contents): Promise<void> {
  if (!at) throw new Error("a folder has been moved, or replaced by a link");
  if (after.type === "special") return;
  const current = statIfThere(at);
  if (after.type === "folder") {
    if (!current?.isDirectory()) mkdirSync(at, 0o700);
    return restoreOwner(at, after);
  }
  if (after.type === "file" && sameContent(before, after)) {
    if (!current) return;
    return pinned(at, (file) => {
      chmodSync(file, after.mode);
      utimesSync(file, new Date(), secondsOf(after.modifiedAt));
    });
  }
  const partial = partialBeside(at);
  rmSync(partial, { force: true });
  if (after.type === "link") symlinkSync(bytesOf(after.target), partial);
  else await writeFile(partial, after, contents);
  restoreOwner(partial, after);
  renameSync(partial, at);
}

async function writeFile(at: Buffer, file: FileEntry, contents: Contents): Promise<void> {
  const { mode, modifiedAt } = file;
  const descriptor = openSync(at, "wx", 0o600);
  try {
    for await (const chunk of contents.stream(file)) writeFileSync(descriptor, chunk);
    fchmodSync(descriptor, mode);
    futimesSync(descriptor, new Date(), secondsOf(modifiedAt));
  } finally {
    closeSync(descriptor);
  }
}

/** Just past the microsecond, by a float's error: Node 20 cuts a file time down to one, and Node 24 keeps the rest. */
function secondsOf(milliseconds: number): number {
  const microseconds = Math.round(milliseconds * 1000);
  const whole = Math.floor(microseconds / 1e6);
  return whole + (microseconds - whole * 1e6 + 0.125) / 1e6;
}

function restoreOwner(at: Buffer, { owner }: Entry): void {
  if (!owner || (owner[0] === process.getuid?.() && owner[1] === process.getgid?.())) return;
  try {
    lchownSync(at, ...owner);
  } catch (error) {
    // Only root can give a file away.
    if (errorCode(error) !== "EPERM") throw error;
  }
}
