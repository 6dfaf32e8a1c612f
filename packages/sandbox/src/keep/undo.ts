import { mkdirSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { HoldpointError, isWithin, messageOf } from "#protocol";
import { type Change, readablePath, toBytePath } from "../changes/change.ts";
import { transition } from "../changes/transition.ts";
import { resolved, statIfThere } from "../paths.ts";
import type { KeptCall } from "./attribution.ts";
import type { Keeper, KeptSet } from "./keeper.ts";
import { netChanges, planRewind, type Rewind } from "./rewind.ts";

/**
 * Takes sets back, newest first. An undo is kept like any call, so what it replaces is saved first and it can itself be
 * undone. Each file changes in one step, and running it again finishes one that was cut short.
 */
export function undoSets(keeper: Keeper, sets: KeptSet[], call: KeptCall): Promise<Rewind> {
  const { store } = keeper;
  const roots = [...new Set(sets.map(({ root }) => root))];
  const work = async (): Promise<Rewind> => {
    const named = [...new Set(sets.flatMap(({ changes }) => changes.map(({ path }) => path)))];
    const opened = { ...call, paths: outermost(named) };
    for (const root of roots) await keeper.open(root, opened);
    const rewind = await planRewind(sets, call.workspace, store);
    store.needRoomFor("Undoing it", call.workspace, rewind.changes);
    try {
      await transition(rewind.changes, store.contents);
    } catch (error) {
      const cause = messageOf(error).replace(/\/proc\/self\/fd\/\d+\//g, "");
      throw new HoldpointError("conflict", `The undo stopped part of the way (${cause}). Mend that, and run it again.`);
    }
    for (const root of roots) await keeper.close(root, opened);
    return rewind;
  };
  return store.withinRoom(() => store.changingFiles(work));
}

function outermost(paths: string[]): string[] {
  const all = new Set(paths);
  return paths.filter((path) => !all.has(dirname(path)));
}

/** Writes the files as they were before the sets into a new folder, and leaves the workspace alone. */
export async function copyOut(keeper: Keeper, sets: KeptSet[], workspace: string, folder: string): Promise<Change[]> {
  if (statIfThere(folder)) throw new HoldpointError("conflict", `${folder} is there already. Name a new folder.`);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const base = toBytePath(resolved(folder) ?? folder);
  const copies = netChanges(sets).flatMap(({ path, before }): Change[] => {
    if (before?.type !== "file") return [];
    const inner = isWithin(readablePath(path), workspace) ? relative(toBytePath(workspace), path) : path;
    return [{ path: join(base, inner), after: before }];
  });
  for (const { path } of copies) mkdirSync(Buffer.from(dirname(path), "latin1"), { recursive: true });
  await keeper.store.using(() => transition(copies, keeper.store.contents));
  return copies;
}
