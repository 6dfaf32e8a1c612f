import { dirname } from "node:path";
import { isWithin } from "#protocol";
import {
  type BytePath,
  type Change,
  type Entry,
  sameContent,
  sameEntry,
  withoutNewObjects,
} from "../changes/change.ts";
import { stagesTheSame } from "../changes/conflicts.ts";
import { anchored, currentEntry } from "../changes/disk.ts";
import { namesIn } from "../changes/layer.ts";
import type { ChangeStore } from "../changes/store.ts";
import { PARTIAL } from "../changes/transition.ts";
import { inPathOrder } from "./checkpoint.ts";
import { isDenied } from "./walk.ts";

export interface Left {
  path: BytePath;
  why: "changed later" | "not saved";
}

export interface Rewind {
  /** From what stands now to what stood before. */
  changes: Change[];
  left: Left[];
}

/** Each path's changes, newest first. `sets` are in that order too. */
export function historiesOf(sets: { changes: Change[] }[]): Map<BytePath, Change[]> {
  const histories = new Map<BytePath, Change[]>();
  for (const change of sets.flatMap(({ changes }) => changes)) {
    if (!histories.get(change.path)?.push(change)) histories.set(change.path, [change]);
  }
  return histories;
}

/** What several sets come to. */
export function netChanges(sets: { changes: Change[] }[]): Change[] {
  return [...historiesOf(sets)]
    .map(([path, history]) => ({ path, before: history.at(-1)?.before, after: history[0]?.after }))
    .filter(({ before, after }) => !sameEntry(before, after))
    .sort(inPathOrder);
}

type Same = (expected: Entry | undefined, found: Entry | undefined) => Promise<boolean>;

/** Steps back through a path's changes for as long as nobody else's lies between. It may be part of the way already. */
async function earliest(
  history: Change[],
  current: Entry | undefined,
  same: Same,
): Promise<{ target?: Entry; isWhole: boolean }> {
  const reached = history.findLastIndex(({ before }) => sameEntry(before, current));
  let target = current;
  for (const { before, after } of history.slice(reached + 1)) {
    // An undo that was cut short can leave a folder open, or a gap where a file and a folder change places.
    const isHalfWay = target
      ? target.type === "folder" && before?.type === "folder"
      : (before?.type === "folder") !== (after?.type === "folder");
    const isFound =
      isHalfWay || (await same(after, target)) || (target?.type === "folder" && sameContent(after, target));
    if (!isFound) return { target, isWhole: false };
    target = before;
  }
  return { target, isWhole: true };
}

const repositoryOf = (path: BytePath): BytePath | undefined => /^(.*\/[^/]*\.git)(?:\/|$)/s.exec(path)?.[1];

/**
 * Half of a commit taken back would leave a repository that contradicts itself. So one whose branches have moved on, or
 * that would go although someone has added to it, only gets its missing objects back.
 */
async function sparingRepositories(changes: Change[], left: Left[]): Promise<Change[]> {
  const moved = left.filter(({ path }) => /\/(HEAD|packed-refs|refs\/heads\/.*)$/s.test(path));
  const contested = new Set(moved.flatMap(({ path }) => repositoryOf(path) ?? []));
  const planned = new Map(changes.map((change) => [change.path, change]));
  for (const change of changes) {
    const repository = repositoryOf(change.path);
    const head = planned.get(`${repository}/HEAD`);
    if (!repository || !head || head.after || contested.has(repository) || !(await keepsOthersFiles(change, planned)))
      continue;
    contested.add(repository);
    left.push({ path: repository, why: "changed later" });
  }
  return changes.filter(
    ({ path, before }) => !contested.has(repositoryOf(path) ?? "") || (!before && path.includes(".git/objects/")),
  );
}

/** Works out how to take these sets back without overwriting anything that came later. It changes nothing. */
export async function planRewind(
  sets: { changes: Change[] }[],
  workspace: string,
  store: ChangeStore,
): Promise<Rewind> {
  let changes: Change[] = [];
  const left: Left[] = [];
  const histories = historiesOf(sets);
  const net = [...histories].map(([path, history]) => ({ path, before: history.at(-1)?.before })).sort(inPathOrder);
  const folders: Change[] = [];
  for (const { path } of withoutNewObjects(net)) {
    const history = histories.get(path) ?? [];
    const current = await anchored(path, (at) => currentEntry(at, history[0]?.after)).catch((error: unknown) =>
      // It lies in a folder that the call has shut, and that the undo will open.
      isDenied(error) ? history[0]?.after : Promise.reject(error),
    );
    const same: Same = async (expected, found) =>
      sameEntry(expected, found) || stagesTheSame(path, [expected, found], workspace, store);
    const { target, isWhole } = await earliest(history, current, same);
    if (target?.type === "special" || history.at(-1)?.before?.type === "special") left.push({ path, why: "not saved" });
    else {
      if (!isWhole) left.push({ path, why: "changed later" });
      if (!sameEntry(current, target)) changes.push({ path, before: current, after: asRestored(target, current) });
    }
  }
  changes = await sparingRepositories(changes, left);
  const planned = new Map(changes.map((change) => [change.path, change]));
  for (const change of changes.toReversed()) {
    if (await keepsOthersFiles(change, planned)) {
      planned.delete(change.path);
      if (change.after) left.push({ path: change.path, why: "changed later" });
    }
  }
  for (const { path, after } of [...planned.values()]) {
    const hasWay = await makeWay(dirname(path), planned, folders);
    if (after && !hasWay) {
      planned.delete(path);
      left.push({ path, why: "changed later" });
    }
  }
  return { changes: [...planned.values(), ...folders].sort(inPathOrder), left };
}

/** A file that takes another's place gets the time of now, or a build would take its output for up to date. */
function asRestored(target: Entry | undefined, current: Entry | undefined): Entry | undefined {
  return target?.type === "file" && current ? { ...target, modifiedAt: Date.now() } : target;
}

async function keepsOthersFiles({ path, before, after }: Change, planned: Map<BytePath, Change>): Promise<boolean> {
  if (before?.type !== "folder" || after?.type === "folder") return false;
  const names = await anchored(path, (at) => (at ? namesIn(at.toString("latin1")) : [])).catch(() => []);
  return names.some((name) => name !== PARTIAL && !planned.has(`${path}/${name}`));
}

/** Whether a folder will be there and open. One that is missing or shut is added to `added`. */
async function makeWay(folder: BytePath, planned: Map<BytePath, Change>, added: Change[]): Promise<boolean> {
  const change = planned.get(folder) ?? added.find(({ path }) => path === folder);
  if (change || folder === "/") return folder === "/" || change?.after?.type === "folder";
  const current = await anchored(folder, (at) => currentEntry(at, undefined)).catch(() => undefined);
  if (current && current.type !== "folder") return false;
  if (current && (current.mode & 0o700) === 0o700) return true;
  if (!current && !(await makeWay(dirname(folder), planned, added))) return false;
  added.push({ path: folder, before: current, after: current ?? { type: "folder", mode: 0o755 } });
  return true;
}

export function onlyAt<Set extends { changes: Change[] }>(sets: Set[], paths: BytePath[]): Set[] {
  const isNamed = ({ path }: Change): boolean => paths.some((named) => isWithin(path, named));
  return sets.map((set) => ({ ...set, changes: set.changes.filter(isNamed) }));
}
