import { createHash } from "node:crypto";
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

async function filesAt(target: string): Promise<{ files: string[]; base: string; partial: boolean }> {
  const stats = await lstat(target).catch(() => undefined);
  if (stats && !stats.isDirectory()) return { files: [target], base: dirname(target), partial: false };
  const { base, isGlob } = stats ? { base: target, isGlob: false } : picomatch.scan(target);
  // The matcher backtracks, so a pattern with very many stars is left uncounted.
  if (isGlob && target.split("*").length > 8) return { files: [], base, partial: true };
  const matches = isGlob ? picomatch(target, { nobrace: true, noextglob: true }) : () => true;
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
  return { files: files.slice(0, MOST_ENTRIES), base, partial: seen >= MOST_ENTRIES };
}

/** Compared here rather than by `git status`, which would run the repository's own filter programs. */
async function matchesBlob(path: string, id: string): Promise<boolean> {
  try {
    const stats = await lstat(path);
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

async function committedBlobs(root: string, base: string): Promise<Map<string, string>> {
  const listing = await git(root, [
    "--literal-pathspecs",
    "ls-tree",
    "-r",
    "-z",
    "HEAD",
    "--",
    relative(root, base) || ".",
  ]);
  const entries = (listing ?? "").split("\0").map((line) => /^\d+ blob (\w+)\t(.*)$/s.exec(line));
  return new Map(entries.flatMap((entry) => (entry ? [[join(root, entry[2] ?? ""), entry[1] ?? ""]] : [])));
}

/** How many files a path or glob covers, and how many of them differ from the last commit. */
export async function countContents(target: string): Promise<Contents> {
  const { files, base, partial } = await filesAt(target);
  const root = files.length > 0 ? await nearestWith(base, ".git") : undefined;
  // A repository that is itself deleted restores nothing.
  const blobs = root === undefined ? new Map<string, string>() : await committedBlobs(root, base);
  const losesHistory = files.some((file) => file.startsWith(`${root}/.git/`)) || (root === target && partial);
  let [restorable, edited] = [0, 0];
  for (const file of files) {
    const id = blobs.get(file);
    if (id === undefined) continue;
    if (await matchesBlob(file, id)) restorable++;
    else edited++;
  }
  return {
    files: files.length,
    unrestorable: files.length - (losesHistory ? 0 : restorable),
    edited,
    ...(partial && { partial }),
  };
}
