import type { Stats } from "node:fs";
import { dirname } from "node:path";
import { type BytePath, bytesOf, type Change, type Entry, sameEntry } from "../changes/change.ts";
import type { Contents } from "../changes/contents.ts";
import { entryOf } from "../changes/disk.ts";
import { pace } from "../pace.ts";
import { isMissing, SETTLED_MS, statIfThere } from "../paths.ts";
import { type Budget, isDenied, type Walk, walk } from "./walk.ts";

/** How a folder stood, as the changes that would make it from nothing. */
export interface Checkpoint {
  changes: Seen[];
  unwatched: Walk["unwatched"];
}

/** While a path's stamp stays the same, it is not read again. */
type Seen = Change & { after: Entry; stamp?: string };

export interface Comparison {
  checkpoint: Checkpoint;
  /** Every folder comes before what it holds. A `special` entry stands for a content that is not saved. */
  changes: Change[];
  /** Whether the earlier checkpoint would no longer do. */
  isNew: boolean;
}

/** Reading this much again at each call costs more than storing the new stamps. */
const MOST_READ_AGAIN = 256 * 1024;
const NOT_SAVED: Entry = { type: "special" };

function stampOf({ ino, size, mtimeMs, ctimeMs }: Stats, startedAt: number): string | undefined {
  // Some file systems count whole seconds, or pairs of them.
  const tick = ctimeMs % 1000 === 0 ? 2000 : SETTLED_MS;
  return Math.abs(startedAt - ctimeMs) > tick ? `${ino} ${size} ${mtimeMs} ${ctimeMs}` : undefined;
}

export function isBelowAny(path: BytePath, places: Record<BytePath, unknown>): boolean {
  return path in places || (path !== "/" && isBelowAny(dirname(path), places));
}

export const inPathOrder = (a: { path: BytePath }, b: { path: BytePath }): number => (a.path < b.path ? -1 : 1);

/** Saves what stands at a path. What its owner has shut keeps the content that was saved before. */
async function save(
  path: BytePath,
  stats: Stats,
  old: Entry | undefined,
  contents: Contents,
): Promise<Entry | undefined> {
  try {
    return { ...(await entryOf(bytesOf(path), stats, (at) => contents.add(at))), owner: [stats.uid, stats.gid] };
  } catch (error) {
    if (isMissing(error) && !statIfThere(bytesOf(path))) return undefined;
    if (!isDenied(error) || !String((error as NodeJS.ErrnoException).path).endsWith(bytesOf(path).toString()))
      throw error;
    const isSame = old?.type === "file" && old.size === stats.size && old.modifiedAt === stats.mtimeMs;
    return isSame ? { ...old, mode: stats.mode & 0o7777 } : NOT_SAVED;
  }
}

/** Saves what is new at and below `root`, and says what has changed since the earlier checkpoint. */
export async function takeCheckpoint(
  root: BytePath,
  earlier: Checkpoint | undefined,
  { budget, excluded, contents }: { budget: Budget; excluded: BytePath; contents: Contents },
): Promise<Comparison> {
  const startedAt = Date.now();
  const wasUnwatched = earlier?.unwatched ?? {};
  const { found, unwatched } = await walk(root, budget, wasUnwatched, excluded);
  const left = new Map(earlier?.changes.map((seen) => [seen.path, seen]));
  const [now, changes]: [Seen[], Change[]] = [[], []];
  let readAgain = 0;

  for (const [path, stats] of found) {
    const [old, stamp] = [left.get(path), stampOf(stats, startedAt)];
    if (old && stamp && old.stamp === stamp) now.push(old);
    else {
      await pace();
      const after = await save(path, stats, old?.after, contents);
      if (!after) continue;
      now.push({ path, after, stamp });
      readAgain += stats.isFile() ? 4096 + stats.size : 0;
      // What has only come into view was not made now.
      const isNews = old ? !sameEntry(old.after, after) : earlier && !isBelowAny(path, wasUnwatched);
      if (isNews) changes.push({ path, before: old?.after, after });
    }
    left.delete(path);
  }

  for (const old of left.values()) {
    const after = isBelowAny(old.path, unwatched) ? await lastLook(old, budget, contents, now) : undefined;
    if (!sameEntry(old.after, after)) changes.push({ path: old.path, before: old.after, after });
  }

  const places = new Map(Object.entries(unwatched).map(([path, { identity }]) => [identity, path]));
  for (const [path, { why, identity }] of Object.entries(wasUnwatched)) {
    const place = places.get(identity);
    if (why !== "too large" || place === path) continue;
    // Undo does not move it back, and must say so.
    if (place) changes.push({ path: place, before: NOT_SAVED, after: NOT_SAVED });
    else if (!isBelowAny(path, unwatched) && !found.get(path)?.isDirectory())
      changes.push({ path, before: NOT_SAVED, after: now.find((seen) => seen.path === path)?.after });
  }

  const outline = (all: Walk["unwatched"]): string =>
    Object.entries(all)
      .map(([path, { why, identity, since }]) => [path, why, identity, since - (since % 60_000)])
      .join();
  const isNew =
    changes.length > 0 ||
    now.length !== earlier?.changes.length ||
    readAgain > MOST_READ_AGAIN ||
    outline(unwatched) !== outline(wasUnwatched);
  return { checkpoint: { changes: now, unwatched }, changes: changes.sort(inPathOrder), isNew };
}

/**
 * A saved path that has gone out of view, as when a tool makes a cache of its folder, may have been destroyed in the
 * same stroke. One in a folder that is merely shut stays in the checkpoint.
 */
async function lastLook(old: Seen, budget: Budget, contents: Contents, kept: Seen[]): Promise<Entry | undefined> {
  await pace();
  try {
    const stats = statIfThere(bytesOf(old.path));
    if (!stats) return undefined;
    if (stampOf(stats, Date.now()) === old.stamp) return old.after;
    const after = stats.size > budget.fileBytes ? NOT_SAVED : await save(old.path, stats, old.after, contents);
    if (after?.type === "folder" && (after.mode & 0o500) !== 0o500) kept.push({ path: old.path, after });
    return after;
  } catch (error) {
    if (!isDenied(error)) throw error;
    kept.push(old);
    return old.after;
  }
}
