import { accessSync, constants, statSync } from "node:fs";
import { delimiter, isAbsolute, join } from "node:path";

export function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** Relative entries are passed over: they would find a program in whatever workspace is current. */
export function allOnPath(name: string, searchPath = process.env.PATH ?? ""): string[] {
  const folders = searchPath.split(delimiter).filter(isAbsolute);
  return folders.map((folder) => join(folder, name)).filter(isExecutable);
}

export function findOnPath(name: string, searchPath?: string): string | undefined {
  return allOnPath(name, searchPath)[0];
}
