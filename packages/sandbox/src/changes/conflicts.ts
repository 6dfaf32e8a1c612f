import { randomUUID } from "node:crypto";
import { rm, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { HoldpointError } from "#protocol";
import { git } from "../git.ts";
import { type BytePath, type Change, type Entry, isGitObject, readablePath, sameContent, sameEntry } from "./change.ts";
import { anchored, currentEntry } from "./disk.ts";
import { namesIn } from "./layer.ts";
import type { ChangeStore } from "./store.ts";

const MOST_NAMED = 5;

/** The paths that are no longer as the changes expect to find them. */
export async function findConflicts(changes: Change[], workspace: string, store: ChangeStore): Promise<BytePath[]> {
  const listed = new Set(changes.map(({ path }) => path));
  const conflicts: BytePath[] = [];
  for (const { path, before, after } of changes) {
    const found = await anchored(path, async (at): Promise<BytePath[]> => {
      if (!at) return before || !listed.has(dirname(path)) ? [path] : [];
      const current = await currentEntry(at, before);
      if (!before && (after?.type === "folder" || isGitObject(path)) && sameContent(current, after)) return [];
      if (!current && before?.type === "special") return [];
      if (!sameEntry(current, before))
        return (await stagesTheSame(path, [before, current], workspace, store)) ? [] : [path];
      if (before?.type !== "folder" || after?.type === "folder") return [];
      const inside = namesIn(at.toString("latin1")).map((name) => `${path}/${name}`);
      return inside.filter((child) => !listed.has(child));
    });
    for (const conflict of found) conflicts.push(conflict);
  }
  return conflicts;
}

/**
 * A mere `git status` rewrites the index with fresh file times. That is no edit if the same things are staged. Of the
 * two versions, one whose content is not in the store is the one on disk.
 */
export async function stagesTheSame(
  path: BytePath,
  versions: (Entry | undefined)[],
  workspace: string,
  store: ChangeStore,
): Promise<boolean> {
  const files = versions.filter((entry) => entry?.type === "file");
  if (!/\.git\/(worktrees\/[^/]+\/)?index$/.test(path) || files.length < 2 || !files[0]?.chunks) return false;
  const [then, now] = await Promise.all(
    files.map(async (file) => {
      const copy = file.chunks && store.pathOf(`index-${randomUUID()}`);
      if (copy) await writeFile(copy, await store.contents.read(file), { mode: 0o600 });
      const env = { GIT_INDEX_FILE: copy ?? readablePath(path) };
      return git(workspace, ["ls-files", "--stage", "-v", "-z"], { env }).finally(() => copy && rm(copy));
    }),
  );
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
