// A file that is not there cannot be made read-only without leaving a placeholder. So one that confined code makes is set aside.
import { existsSync, renameSync } from "node:fs";
import { readText } from "../state.ts";

const STEERS_HOOKS = /hooks|"env"|\\u/i;

export function absentOf(settingsFiles: string[]): string[] {
  return settingsFiles.filter((path) => /\.(?:json|toml)$/.test(path) && !existsSync(path));
}

/** Returns a sentence for each file that it has set aside. */
export function setAside(absent: string[]): string[] {
  return absent
    .filter((path) => STEERS_HOOKS.test(readText(path) ?? ""))
    .map((path) => {
      renameSync(path, `${path}.held`);
      return `This command made ${path}, which could switch hooks off. It is now ${path}.held, until your user renames it.`;
    });
}
