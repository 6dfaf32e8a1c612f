import { randomUUID } from "node:crypto";
import { rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { HoldpointError } from "#protocol";
import { git } from "../git.ts";
import { type BytePath, type Change, isGitObject, readablePath, sameContent, sameEntry } from "./change.ts";
import { anchored, currentEntry } from "./disk.ts";
import { namesIn } from "./layer.ts";
import type { Pack } from "./pack.ts";

const MOST_NAMED = 5;

export interface Comparison {
  workspace: string;
  pack: Pack;
  /** A private folder for temporary files. */
  scratch: string;
}

/** The paths that are no longer as the changes expect to find them. */
export async function findConflicts(changes: Change[], comparison: Comparison): Promise<BytePath[]> {
  const listed = new Set(changes.map(({ path }) => path));
  const conflicts: BytePath[] = [];
  for (const change of changes) {
    const { path, before, after } = change;
    const found = await anchored(path, async (at): Promise<BytePath[]> => {
      if (!at) return before || !listed.has(dirname(path)) ? [path] : [];
      const current = await currentEntry(at, before);
      if (!before && (after?.type === "folder" || isGitObject(path)) && sameContent(current, after)) return [];
      if (!current && before?.type === "special") return [];
      if (!sameEntry(current, before)) return (await isRefreshedIndex(change, comparison)) ? [] : [path];
      if (before?.type !== "folder" || after?.type === "folder") return [];
      const inside = namesIn(at.toString("latin1")).map((name) => `${path}/${name}`);
      return inside.filter((child) => !listed.has(child));
    });
    for (const conflict of found) conflicts.push(conflict);
  }
  return conflicts;
}

/** A mere `git status` rewrites the index with fresh file times. That is no edit if the same things are staged. */
async function isRefreshedIndex({ path, before }: Change, { workspace, pack, scratch }: Comparison): Promise<boolean> {
  if (!/\.git\/(worktrees\/[^/]+\/)?index$/.test(path) || before?.type !== "file" || !pack.has(before.hash))
    return false;
  const expected = join(scratch, `index-${randomUUID()}`);
  await writeFile(expected, await pack.read(before.hash), { mode: 0o600 });
  const [then, now] = await Promise.all(
    [expected, readablePath(path)].map((file) =>
      git(workspace, ["ls-files", "--stage", "-v", "-z"], { env: { GIT_INDEX_FILE: file } }),
    ),
  );
  await rm(expected);
  return then?.code === 0 && now?.code === 0 && then.stdout.equals(now.stdout);
}

export function namePaths(paths: BytePath[], workspace: string): string {
  const names = paths.slice(0, MOST_NAMED).map((path) => readablePath(path).replace(`${workspace}/`, ""));
  return names.join(", ") + (paths.length > MOST_NAMED ? ` and ${paths.length - MOST_NAMED} more` : "");
}

export function changedMeanwhile(paths: BytePath[], workspace: string): HoldpointError {
  const message = `Nothing was applied, because ${namePaths(paths, workspace)} changed after the action began.`;
  return new HoldpointError("conflict", `${message} Look at the workspace again, then propose it anew.`);
}
