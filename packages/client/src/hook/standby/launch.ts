import { spawn } from "node:child_process";
import { mkdirSync, readdirSync, renameSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Caller } from "../caller.ts";
import { hostPid } from "../folders.ts";
import { claim, IDLE_MS, type Place, STANDBY_COMMAND } from "./place.ts";

const MOST_STANDBYS = 8;

/** There from a standby's launch until it listens, so that one which cannot is not launched by every call. */
export const startingNote = ({ socket }: Place): string => `${socket}.starting`;

/** The paths in the folder, after removing what killed processes and single calls have left. */
function sweep(folder: string): string[] {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const isOld = (path: string): boolean =>
    Date.now() - (statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0) > IDLE_MS;
  return readdirSync(folder)
    .map((name) => join(folder, name))
    .filter((path) => !(isOld(path) && claim(path)));
}

/** At a session's second call, so that a single call leaves no process behind. */
export function launchIfWanted(place: Place, args: string[], caller: Caller): void {
  const [seen, starting] = [`${place.socket}.seen`, startingNote(place)];
  try {
    const paths = sweep(place.folder);
    const standbys = paths.filter((path) => /\.(?:sock|starting)$/.test(path));
    if (standbys.length >= MOST_STANDBYS || standbys.includes(place.socket) || standbys.includes(starting)) return;
    if (!paths.includes(seen)) {
      writeFileSync(seen, "");
      return;
    }
    renameSync(seen, starting);
    const command = [process.argv[1] ?? "", STANDBY_COMMAND, place.session, String(hostPid(caller)), ...args];
    spawn(process.execPath, command, { detached: true, stdio: "ignore" }).on("error", () => {});
  } catch {
    // With no standby, calls only take longer.
  }
}
