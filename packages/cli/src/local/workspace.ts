import { existsSync } from "node:fs";
import { realpath, stat } from "node:fs/promises";
import { homedir } from "node:os";
import { join, relative, resolve, sep } from "node:path";
import { findWorkspace } from "#facts";
import { HoldpointError } from "#protocol";

/** The real path of a folder that an operator named as a workspace. */
export async function namedWorkspace(path: string, stateDir: string): Promise<string> {
  const isFolder = (await stat(path).catch(() => undefined))?.isDirectory();
  const problem = isFolder ? await unfitness(await realpath(path), stateDir) : "is not a folder. Check the path.";
  if (problem) throw new HoldpointError("invalid_request", `The workspace ${resolve(path)} ${problem}`);
  return realpath(path);
}

/** The project around the current folder, if it can be a workspace. */
export async function surroundingWorkspace(stateDir: string): Promise<string | undefined> {
  const workspace = await realpath(await findWorkspace(process.cwd()));
  return (await unfitness(workspace, stateDir)) ? undefined : workspace;
}

/** The git project that holds a folder, if one does. */
export async function projectAround(folder: string, stateDir: string): Promise<string | undefined> {
  const project = await realpath(await findWorkspace(folder));
  return existsSync(join(project, ".git")) && !(await unfitness(project, stateDir)) ? project : undefined;
}

async function unfitness(workspace: string, stateDir: string): Promise<string | undefined> {
  const holds = async (path: string): Promise<boolean> =>
    relative(workspace, await realpath(path).catch(() => path)).split(sep)[0] !== "..";
  if (await holds(homedir())) return "holds the home folder, which would leave nothing outside it. Name a project.";
  if (await holds(stateDir)) return "holds Holdpoint's own state. Set HOLDPOINT_DIR to a folder outside it.";
  return undefined;
}
