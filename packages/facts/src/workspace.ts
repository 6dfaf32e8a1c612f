import { access } from "node:fs/promises";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { ifOutOfReach } from "./absence.ts";

async function holds(folder: string, name: string): Promise<boolean | undefined> {
  return access(join(folder, name)).then(
    () => true,
    (error: unknown) => ifOutOfReach(folder, error),
  );
}

/** The nearest folder, from this one upwards, that holds an entry of this name. */
export async function nearestWith(folder: string, name: string): Promise<string | undefined> {
  if (await holds(folder, name)) return folder;
  return dirname(folder) === folder ? undefined : nearestWith(dirname(folder), name);
}

/** The root of the repository around a folder, or else the folder itself. */
export async function findWorkspace(cwd: string): Promise<string> {
  const folder = resolve(cwd);
  const root = await nearestWith(folder, ".git");
  // A repository of dotfiles does not make the whole home folder a workspace.
  return root === undefined || root === homedir() || root === "/" ? folder : root;
}
