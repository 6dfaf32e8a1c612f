// The Keep layer around one tool call: a checkpoint before it, and a measurement after it.
import { homedir } from "node:os";
import { relative } from "node:path";
import { classify, defaultClassifierSettings, isBuildOutput, isDataFile, isSecretPath, redactClause } from "#effects";
import { changesElsewhere, describeEffect, type Effect, isWithin } from "#protocol";
import { workspaceRefusal } from "#rules";
import {
  type Aftermath,
  DEFAULT_UNDO_LIMITS,
  isBelowAny,
  Keeper,
  type KeptCall,
  type KeptSet,
  type Look,
  measureLanded,
  netChanges,
  outsideGitFolder,
  resolved,
  statIfThere,
  toBytePath,
  tooLarge,
  type UndoLimits,
  worktreesOf,
} from "#sandbox/keep";
import { takeRunsOn } from "./left-behind.ts";
import { changesOnlyNamed, namedPaths, realPlace, unsavedLoss } from "./targets.ts";

/** Named files that get a checkpoint of their own, where no folder's covers them. */
const MOST_SINGLE_FILES = 32;

/** All that is needed to end a call, in another process too. Plain JSON. */
export interface Opened {
  call: KeptCall;
  roots: string[];
  limits: UndoLimits;
  /** The paths in the roots that are too large to save. */
  unsaved: string[];
  /** One of those that the call would destroy. */
  wouldLose?: string;
}

export interface Opening extends Omit<KeptCall, "openedAt" | "paths"> {
  effects: Effect[];
  /** More folders that count as the workspace. */
  folders: string[];
  limits?: Partial<UndoLimits>;
  /** Paths that a person has said may change with no undo. */
  mayLose?: string[];
}

function rootsFor({ workspace, folders, effects }: Opening, named: string[], isExact: boolean): string[] {
  // Other working trees have their own agents, whose work must not be put down to this one's tests.
  const reaches = (tree: string): boolean =>
    named.some((path) => isWithin(path, tree) || isWithin(tree, path)) ||
    effects.some(
      ({ kind, target }) =>
        kind.startsWith("git.") && kind !== "git.read" && (isWithin(target, tree) || /worktree/.test(target)),
    ) ||
    effects.some(({ kind, part }) => kind === "git.discard" && part?.includes("worktree"));
  const all = [workspace, outsideGitFolder(workspace), ...folders, ...worktreesOf(workspace).filter(reaches)]
    .flatMap((folder) => (folder && resolved(folder)) || [])
    .filter((folder) => !workspaceRefusal(folder, homedir()));
  all.push(...effects.flatMap(({ target, traits }) => (traits?.includes("new-worktree") ? realPlace(target) : [])));
  const distinct = [...new Set(all)].filter((root) => !all.some((other) => other !== root && isWithin(root, other)));
  return isExact
    ? distinct.filter((root) => named.some((path) => isWithin(path, root) || isWithin(root, path)))
    : distinct;
}

export async function openCall(state: string, opening: Opening): Promise<Opened> {
  const { effects, folders: _folders, limits: given, mayLose = [], ...own } = opening;
  const limits = {
    bytes: given?.bytes ?? DEFAULT_UNDO_LIMITS.bytes,
    seconds: given?.seconds ?? DEFAULT_UNDO_LIMITS.seconds,
  };
  const keeper = new Keeper(state, limits);
  const [named, isExact] = [namedPaths(effects), changesOnlyNamed(effects)];
  const workspace = resolved(own.workspace) ?? own.workspace;
  const call: KeptCall = {
    ...own,
    workspace,
    openedAt: Date.now(),
    elsewhere: redactClause(effects.filter(changesElsewhere).map(describeEffect).join("; ")) || undefined,
    paths: isExact ? named.map(toBytePath) : undefined,
  };
  const roots = rootsFor({ ...opening, workspace }, named, isExact);
  const open = (root: string): Promise<Look> => keeper.store.withinRoom(() => keeper.open(root, call));
  const looks = [];
  for (const root of roots) looks.push(await open(root));
  const unwatched = Object.assign({}, ...looks.map((look) => look.unwatched));
  const isWatched = (path: string): boolean =>
    roots.some((root) => isWithin(path, root)) && !isBelowAny(toBytePath(path), unwatched);
  const fits = (path: string): boolean => {
    const stats = statIfThere(path);
    return stats?.isFile() === true && stats.size <= keeper.budget.fileBytes;
  };
  // A database's latest rows may be in its log.
  const databases = namedPaths(effects.filter(({ traits }) => traits?.includes("sqlite"))).flatMap((path) => [
    path,
    `${path}-wal`,
  ]);
  const lasting = [...databases, ...namedPaths(effects.filter(({ scope }) => scope !== "temp"))];
  const single = [...new Set(lasting)].filter((path) => !isWatched(path) && fits(path)).slice(0, MOST_SINGLE_FILES);
  for (const file of single) await open(file);
  const unsaved = looks.flatMap(tooLarge);
  const wouldLose = unsavedLoss(
    effects,
    [...unsaved, ...databases.filter((path) => !isWatched(path))],
    (path) => single.includes(path) || mayLose.some((free) => isWithin(path, free)),
  );
  return { call, roots: [...roots, ...single], limits, unsaved, wouldLose };
}

/** Takes the checkpoint again, for a call that has waited at a prompt while the person went on working. */
export async function reopenCall(state: string, { call, roots, limits }: Opened): Promise<void> {
  const keeper = new Keeper(state, limits);
  for (const root of roots) await keeper.store.withinRoom(() => keeper.open(root, call));
}

export async function withdrawCall(state: string, { call, roots, limits }: Opened): Promise<void> {
  const keeper = new Keeper(state, limits);
  for (const root of roots) await keeper.withdraw(root, call);
}

/** `sets` are newest first. */
export function measureSets(
  keeper: Keeper,
  sets: KeptSet[],
  workspace: string,
  isProtected: (path: string) => boolean = () => false,
): Promise<Aftermath> {
  const context = { workspace, cwd: workspace, home: homedir() };
  const isSecret = (path: string): boolean =>
    isSecretPath(isWithin(path, workspace) ? `/workspace${path.slice(workspace.length)}` : path);
  return measureLanded(netChanges(sets), workspace, keeper.store.contents, {
    classify: (action) => classify(action, context, {}, defaultClassifierSettings),
    isBuildOutput: (path) => isBuildOutput(relative(workspace, path)),
    isDataFile: (path) => isDataFile(relative(workspace, path)),
    isSecretPath: isSecret,
    isProtected: (path) => isSecret(path) || isProtected(path),
  });
}

/** Nothing, where the call changed no file. */
export async function closeCall(
  state: string,
  { call, roots, limits }: Opened,
  isProtected?: (path: string) => boolean,
): Promise<Aftermath | undefined> {
  const keeper = new Keeper(state, limits);
  const sets: KeptSet[] = [];
  const ended = takeRunsOn(state, call.id) ? { ...call, runsOn: true } : call;
  for (const root of roots) sets.push(...(await keeper.store.withinRoom(() => keeper.close(root, ended))).sets);
  const [newest] = sets;
  const aftermath = newest && (await measureSets(keeper, sets, call.workspace, isProtected));
  if (newest && aftermath) await keeper.note(newest, aftermath.impact.summary);
  await keeper.store.pruneIfDue(limits);
  return aftermath;
}
