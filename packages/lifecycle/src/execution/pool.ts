import type { Policy } from "#rules";

export const DEFAULT_POOL = "default";

/** The pool whose executors hold a workspace: the one that lists the nearest folder above it. */
export function poolOf({ settings }: Policy, workspace = ""): string {
  const holders = Object.entries(settings.execution?.pools ?? {}).flatMap(([pool, { workspaces }]) =>
    workspaces.map((folder) => ({ pool, folder: folder.replace(/\/*$/, "/") })),
  );
  const nearestFirst = holders.sort((first, second) => second.folder.length - first.folder.length);
  return nearestFirst.find(({ folder }) => `${workspace}/`.startsWith(folder))?.pool ?? DEFAULT_POOL;
}
