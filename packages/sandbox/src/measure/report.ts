import { isUtf8 } from "node:buffer";
import { type StructuredPatchHunk, structuredPatch } from "diff";
import type { ChangedItem, ChangeList, Impact } from "#protocol";
import { type Entry, modeOf, readablePath } from "../changes/change.ts";
import type { Contents } from "../changes/contents.ts";
import { pace } from "../pace.ts";
import type { Finding, Sorted } from "./sort.ts";

const MOST_LISTED = 2000;
const LARGEST_DIFFED_BYTES = 256 * 1024;
const ALL_DIFFS_CHARACTERS = 1024 * 1024;
const MOST_EDITED_LINES = 1000;

export function countOf(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

export function impactOf({ findings, git }: Sorted, counted: Finding[], undoable: boolean): Impact {
  const all = (...changes: Finding["change"][]): Finding[] => counted.filter(({ change }) => changes.includes(change));
  const lost = (some: Finding[]): number => some.filter(({ unrestorable }) => unrestorable).length;
  const clause = (verb: string, some: Finding[]): string | undefined => {
    if (some.length === 0) return undefined;
    const folders = some.every(({ before, after }) => (after ?? before)?.type === "folder");
    const share = some.length === 1 ? "" : `${lost(some) === some.length ? "all" : lost(some)} of them `;
    return `${verb} ${countOf(some.length, folders ? "folder" : "file")}${lost(some) > 0 ? `, ${share}not in git` : ""}`;
  };
  const buildOutput = findings.length - counted.length;
  const text = [
    clause("deletes", all("deleted")),
    clause("changes", all("changed")),
    clause("renames", all("renamed")),
    clause("creates", all("created")),
    clause("changes the mode of", all("mode")),
    buildOutput > 0 && `touches ${countOf(buildOutput, "ignored build file")}`,
    git && "updates git's records",
    !undoable && "is too large to undo",
  ]
    .filter(Boolean)
    .join("; ");
  return {
    summary: text ? text.charAt(0).toUpperCase() + text.slice(1) : "Changes no file",
    created: all("created").length,
    changed: all("changed", "mode").length,
    deleted: all("deleted").length,
    renamed: all("renamed").length,
    unrestorable: lost(counted),
    buildOutput,
    undoable,
  };
}

const ORDER: Finding["change"][] = ["deleted", "changed", "mode", "renamed", "created"];

/** Lists the changes with their diffs. What cannot be got back comes first, so that a cap never hides it. */
export async function listChanges(
  counted: Finding[],
  workspace: string,
  contents: Contents,
  isSecretPath: (path: string) => boolean,
): Promise<ChangeList> {
  const rank = ({ change, unrestorable }: Finding): number => (unrestorable ? 0 : ORDER.length) + ORDER.indexOf(change);
  const short = (path: string): string => (path.startsWith(`${workspace}/`) ? path.slice(workspace.length + 1) : path);
  const files: ChangedItem[] = [];
  let room = ALL_DIFFS_CHARACTERS;
  for (const finding of counted.toSorted((a, b) => rank(a) - rank(b)).slice(0, MOST_LISTED)) {
    await pace();
    const { path, change, from, before, after, unrestorable } = finding;
    const [oldMode, newMode] = [modeOf(before)?.toString(8), modeOf(after)?.toString(8)];
    const hasDiff = change !== "renamed" && change !== "mode" && [before, after].some((it) => it?.type === "file");
    const shown =
      hasDiff && (isSecretPath(path) ? { noDiff: "secret" as const } : await diffOf(finding, contents, room));
    if (shown && "diff" in shown) room -= shown.diff?.length ?? 0;
    files.push({
      path: short(path),
      change,
      type: (after ?? before)?.type ?? "file",
      ...(from && { from: short(from) }),
      ...(oldMode && newMode && oldMode !== newMode && { modes: [oldMode, newMode] }),
      ...(after?.type === "link" && { target: readablePath(after.target) }),
      ...(unrestorable && { unrestorable }),
      ...shown,
    });
  }
  return { files, omitted: counted.length - files.length };
}

async function diffOf(
  { before, after }: Finding,
  contents: Contents,
  room: number,
): Promise<Pick<ChangedItem, "diff" | "noDiff">> {
  const fits = (entry?: Entry): boolean =>
    entry?.type !== "file" || (entry.size <= Math.min(room, LARGEST_DIFFED_BYTES) && entry.chunks !== undefined);
  if (!fits(before) || !fits(after)) return { noDiff: "too large" };
  const read = async (entry?: Entry): Promise<Buffer> =>
    entry?.type === "file" ? contents.read(entry) : Buffer.alloc(0);
  const [old, now] = [await read(before), await read(after)];
  if ([old, now].some((content) => content.includes(0) || !isUtf8(content))) return { noDiff: "binary" };
  const patch = structuredPatch("", "", old.toString(), now.toString(), "", "", {
    context: 3,
    maxEditLength: MOST_EDITED_LINES,
  });
  const range = (start: number, lines: number): string => `${lines === 0 ? start - 1 : start},${lines}`;
  const hunks = (patch?.hunks ?? [replacingAll(old.toString(), now.toString())]).map(
    ({ oldStart, oldLines, newStart, newLines, lines }) =>
      `@@ -${range(oldStart, oldLines)} +${range(newStart, newLines)} @@\n${lines.join("\n")}\n`,
  );
  return { diff: hunks.join("") };
}

/** Finding the smallest diff of a large edit is slow. This one is longer, and just as true. */
function replacingAll(old: string, now: string): StructuredPatchHunk {
  const marked = (sign: string, text: string): string[] =>
    text === ""
      ? []
      : text
          .replace(/\n$/, "")
          .split("\n")
          .map((line) => sign + line);
  const [removed, added] = [marked("-", old), marked("+", now)];
  return { oldStart: 1, oldLines: removed.length, newStart: 1, newLines: added.length, lines: [...removed, ...added] };
}
