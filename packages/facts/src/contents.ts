import { createHash } from "node:crypto";
import type { Stats } from "node:fs";
import { lstat, readdir, readFile, readlink } from "node:fs/promises";
import { dirname, join, relative } from "node:path";
import picomatch from "picomatch";
import type { Facts } from "#protocol";
import { git } from "./git.ts";
import { nearestWith } from "./workspace.ts";

type Contents = NonNullable<Facts["contents"]>[string];

/** Counting stops here, so that `rm -rf /` is answered as quickly as anything else. */
const MOST_ENTRIES = 10_000;
const LARGEST_COMPARED = 8 * 1024 * 1024;

interface Listing {
  files: string[];
  base: string;
  partial: boolean;
  /** Whether the target takes in a path below `base`. */
  covers(path: string): boolean;
}

async function filesAt(target: string): Promise<Listing> {
  const stats = await lstat(target).catch(() => undefined);
  if (stats && !stats.isDirectory())
    return { files: [target], base: dirname(target), partial: false, covers: (path) => path === target };
  const { base, isGlob } = stats ? { base: target, isGlob: false } : picomatch.scan(target);
  // The matcher backtracks, so a pattern with very many stars is left uncounted.
  if (isGlob && target.split("*").length > 8) return { files: [], base, partial: true, covers: () => false };
  const matches = isGlob ? picomatch(target, { nobrace: true, noextglob: true }) : () => true;
  const covers = (path: string): boolean => path.length > base.length && (matches(path) || covers(dirname(path)));
  const deepest = target.includes("**") ? Number.POSITIVE_INFINITY : target.split("/").length;
  const files: string[] = [];
  const pending = [{ folder: base || "/", covered: !isGlob }];
  let seen = 0;
  for (let next = pending.pop(); next && seen < MOST_ENTRIES; next = pending.pop()) {
    for (const entry of await readdir(next.folder, { withFileTypes: true }).catch(() => [])) {
      seen++;
      const path = join(next.folder, entry.name);
      const covered = next.covered || matches(path);
      if (entry.isDirectory() && (covered || path.split("/").length < deepest)) pending.push({ folder: path, covered });
      else if (covered) files.push(path);
    }
  }
  return { files: files.slice(0, MOST_ENTRIES), base, partial: seen >= MOST_ENTRIES, covers };
}

/** Compared here rather than by `git status`, which would run the repository's own filter programs. */
async function matchesBlob(path: string, stats: Stats, id: string): Promise<boolean> {
  try {
    if (stats.size > LARGEST_COMPARED || !(stats.isFile() || stats.isSymbolicLink())) return false;
    const content = stats.isFile() ? await readFile(path) : await readlink(path, "buffer");
    return (
      createHash(id.length > 40 ? "sha256" : "sha1")
        .update(`blob ${content.length}\0`)
        .update(content)
        .digest("hex") === id
    );
  } catch {
    return false;
  }
}

async function listed(root: string, base: string, command: string[]): Promise<string[]> {
  const listing = await git(root, ["--literal-pathspecs", ...command, "-z", "HEAD", "--", relative(root, base) || "."]);
  return listing?.split("\0") ?? [];
}

async function committedBlobs(root: string, base: string): Promise<Map<string, string>> {
  const entries = (await listed(root, base, ["ls-tree", "-r"])).map((line) => /^\d+ blob (\w+)\t(.*)$/s.exec(line));
  return new Map(entries.flatMap((entry) => (entry ? [[join(root, entry[2] ?? ""), entry[1] ?? ""]] : [])));
}

/** Git tracks these and has never committed them, so a hard reset deletes them. */
async function addedFiles(root: string, base: string): Promise<string[]> {
  const names = await listed(root, base, ["diff-index", "--cached", "--name-only", "--diff-filter=A"]);
  return names.filter(Boolean).map((name) => join(root, name));
}

/** How many files a path or glob covers, and how many of them differ from the last commit. */
export async function countContents(target: string): Promise<Contents> {
  const { files, base, partial, covers } = await filesAt(target);
  const root = files.length > 0 || partial ? await nearestWith(base, ".git") : undefined;
  if (root === undefined)
    return { files: files.length, unrestorable: files.length, edited: 0, ...(partial && { partial }) };
  const isHistory = (file: string): boolean => file.startsWith(`${root}/.git/`);
  const blobs = await committedBlobs(root, base);
  const hasOthers = partial || files.some((file) => !blobs.has(file) && !isHistory(file));
  const added = hasOthers ? await addedFiles(root, base) : [];
  const all = new Set(files);
  let [restorable, edited] = [0, 0];
  // By git's list, since a walk that stops early may have seen nothing but dependencies.
  const tracked = [...added, ...blobs.keys()].filter((file) => all.has(file) || (partial && covers(file)));
  for (const file of tracked.slice(0, MOST_ENTRIES)) {
    const stats = await lstat(file).catch(() => undefined);
    if (!stats) continue;
    all.add(file);
    const id = blobs.get(file);
    if (id !== undefined && (await matchesBlob(file, stats, id))) restorable++;
    else edited++;
  }
  // A repository that is itself deleted restores nothing.
  const losesHistory = files.some(isHistory) || (root === target && partial);
  return {
    files: all.size,
    unrestorable: all.size - (losesHistory ? 0 : restorable),
    edited,
    ...(partial && { partial }),
  };
}
