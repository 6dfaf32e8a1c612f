import { accessSync, constants, statSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, isAbsolute, join, resolve } from "node:path";

export function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** Relative entries are passed over: they would find a program in whatever workspace is current. */
function allOnPath(name: string, searchPath = process.env.PATH ?? ""): string[] {
  const folders = searchPath.split(delimiter).filter(isAbsolute);
  return folders.map((folder) => join(folder, name)).filter(isExecutable);
}

export function findOnPath(name: string, searchPath?: string): string | undefined {
  return allOnPath(name, searchPath)[0];
}

export function cacheDir(): string {
  const { HOLDPOINT_CACHE, XDG_CACHE_HOME } = process.env;
  return resolve(HOLDPOINT_CACHE || join(XDG_CACHE_HOME || join(homedir(), ".cache"), "holdpoint"));
}

/** Each program of this name on PATH, and then in Holdpoint's cache. */
export function installed(name: string): string[] {
  return allOnPath(name, [process.env.PATH, join(cacheDir(), "bin")].join(delimiter));
}
