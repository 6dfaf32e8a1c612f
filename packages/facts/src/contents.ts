import { createHash } from "node:crypto";
import type { Stats } from "node:fs";
import { lstat, readdir, readFile, readlink } from "node:fs/promises";
import { dirname, join, relative } from "node:path";
import picomatch from "picomatch";
import type { Facts } from "#protocol";
import { codeOf, ifOutOfReach } from "./absence.ts";
import { git } from "./git.ts";
import { nearestWith } from "./workspace.ts";

type Contents = NonNullable<Facts["contents"]>[string];

/** Counting stops here, so that `rm -rf /` is answered as quickly as anything else. */
const MOST_ENTRIES = 10_000;
/** With more folders than this, git lists the whole repository. */
const MOST_PATHSPECS = 200;
const LARGEST_COMPARED = 8 * 1024 * 1024;

interface Listing {
  target: string;
  files: string[];
  base: string;
  partial: boolean;
  /** Whether the target takes in a path below `base`. */
  covers(path: string): boolean;
}

async function filesAt(target: string): Promise<Listing> {
  const stats = await lstat(target).catch((error: unknown) => ifOutOfReach(dirname(target), error));
  if (stats && !stats.isDirectory())
    return { target, files: [target], base: dirname(target), partial: false, covers: (path) => path === target };
  const { base, isGlob } = stats ? { base: target, isGlob: false } : picomatch.scan(target);
  // The matcher backtracks.
  if (isGlob && target.split(/\*+/).length > 8) throw new Error(`${target} has too many stars to match`);
  const matches = isGlob ? picomatch(target, { nobrace: true, noextglob: true }) : () => true;
  const covers = (path: string): boolean => path.length > base.length && (matches(path) || covers(dirname(path)));
  const deepest = target.includes("**") ? Number.POSITIVE_INFINITY : target.split("/").length;
  const files: string[] = [];
  const pending = [{ folder: base || "/", covered: !isGlob }];
  let [seen, closed] = [0, false];
  for (let next = pending.pop(); next && seen < MOST_ENTRIES; next = pending.pop()) {
    const { folder } = next;
    const entries = await readdir(folder, { withFileTypes: true }).catch((error: unknown) => {
      closed ||= codeOf(error) === "EACCES";
      return ifOutOfReach(folder, error);
    });
    for (const entry of entries ?? []) {
      seen++;
      const path = join(folder, entry.name);
      const covered = next.covered || matches(path);
      if (entry.isDirectory() && (covered || path.split("/").length < deepest)) pending.push({ folder: path, covered });
      else if (covered) files.push(path);
    }
  }
  return { target, files: files.slice(0, MOST_ENTRIES), base, partial: closed || seen >= MOST_ENTRIES, covers };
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

/** Each file that git tracks, with its blob in the last commit. One without is newly added, and a hard reset deletes it. */
type Tracked = Map<string, string | undefined>;

async function trackedFiles(root: string, listings: Listing[]): Promise<Tracked> {
  const bases = [...new Set(listings.map(({ base }) => relative(root, base) || "."))];
  const paths = bases.length > MOST_PATHSPECS ? ["."] : bases;
  const listed = (...command: string[]): Promise<string | undefined> =>
    git(root, ["--literal-pathspecs", ...command, "-z", "HEAD", "--", ...paths]);
  const committed = await listed("ls-tree", "-r");
  if (committed === undefined) return new Map();
  const blobs: Tracked = new Map();
  for (const line of committed.split("\0")) {
    const [, id, name] = /^\d+ blob (\w+)\t(.*)$/s.exec(line) ?? [];
    if (name !== undefined) blobs.set(join(root, name), id);
  }
  const isOther = (file: string): boolean => !blobs.has(file) && !isHistory(root, file);
  if (!listings.some(({ files, partial }) => partial || files.some(isOther))) return blobs;
  const added = (await listed("diff-index", "--cached", "--name-only", "--diff-filter=A"))?.split("\0") ?? [];
  return new Map([...added.filter(Boolean).map((name) => [join(root, name), undefined] as const), ...blobs]);
}

function isHistory(root: string, file: string): boolean {
  return file.startsWith(`${root}/.git/`);
}

/** Without `tracked`, git has failed, and any of the files may hold edits. */
async function compare(
  { target, files, partial, covers }: Listing,
  root?: string,
  tracked?: Tracked,
): Promise<Contents> {
  const all = new Set(files);
  const known = tracked ?? new Map(root === undefined ? [] : files.map((file) => [file, undefined]));
  // By git's list, since a walk that stops early may have seen nothing but dependencies.
  const covered = partial
    ? [...known.keys()].filter((file) => all.has(file) || covers(file))
    : files.filter((file) => known.has(file));
  const compared = covered.slice(0, tracked ? MOST_ENTRIES : 0);
  let [restorable, edited] = [0, 0];
  for (const file of compared) {
    const stats = await lstat(file).catch((error: unknown) => ifOutOfReach(dirname(file), error));
    if (!stats) continue;
    all.add(file);
    const id = known.get(file);
    if (id !== undefined && (await matchesBlob(file, stats, id))) restorable++;
    else edited++;
  }
  // A repository that is itself deleted restores nothing.
  const losesHistory =
    root !== undefined && (files.some((file) => isHistory(root, file)) || (root === target && partial));
  const uncompared = covered.length - compared.length;
  return {
    files: all.size,
    unrestorable: all.size - (losesHistory ? 0 : restorable),
    edited,
    ...(uncompared > 0 && { uncompared }),
    ...(partial && { partial }),
  };
}

/** How many files each path or glob covers, and how many of them differ from the last commit. */
export async function countContents(targets: string[], checkTime: () => void): Promise<Record<string, Contents>> {
  const roots = new Map<string, string | undefined>();
  const byRoot = new Map<string | undefined, Listing[]>();
  for (const target of targets) {
    checkTime();
    const listing = await filesAt(target);
    const { base, files, partial } = listing;
    const isEmpty = files.length === 0 && !partial;
    if (!isEmpty && !roots.has(base)) roots.set(base, await nearestWith(base, ".git"));
    const root = isEmpty ? undefined : roots.get(base);
    byRoot.set(root, [...(byRoot.get(root) ?? []), listing]);
  }
  const counted: Record<string, Contents> = {};
  for (const [root, listings] of byRoot) {
    const tracked = root === undefined ? undefined : await trackedFiles(root, listings).catch(() => undefined);
    for (const listing of listings) {
      checkTime();
      counted[listing.target] = await compare(listing, root, tracked);
    }
  }
  return counted;
}
