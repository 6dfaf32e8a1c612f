// A file that is not there cannot be made read-only without leaving a placeholder. So one that confined code makes is set aside.
import { existsSync, renameSync, statSync } from "node:fs";
import { readText, uniqueId } from "../state.ts";

const STEERS_HOOKS = /hooks|plugin|extensions|packages|"(?:env|command|shell\w*)"|\\u/i;
/** Files of settings, and folders from which a host loads whatever it finds. */
const LOADED = /\.(?:jsonc?|toml)$|\/(?:hooks|plugins?|tools?|extensions)$/;

export function absentOf(settingsFiles: string[]): string[] {
  return settingsFiles.filter((path) => LOADED.test(path) && !existsSync(path));
}

function steersHooks(path: string): boolean {
  return existsSync(path) && (!statSync(path).isFile() || STEERS_HOOKS.test(readText(path) ?? ""));
}

/** Returns a sentence for each file or folder that it has set aside. */
export function setAside(absent: string[]): string[] {
  return absent.filter(steersHooks).map((path) => {
    const held = existsSync(`${path}.held`) ? `${path}.${uniqueId()}.held` : `${path}.held`;
    renameSync(path, held);
    return `This command made ${path}, which could switch hooks off. It is now ${held}, until your user renames it.`;
  });
}
