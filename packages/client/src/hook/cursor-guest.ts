import { setTimeout as sleep } from "node:timers/promises";
import { coversAll, hooksFile, ownEntries } from "../install/hooks.ts";
import { SettingsFile } from "../install/settings-file.ts";
import type { Decider } from "../open-client.ts";
import type { Call } from "./host.ts";
import { takeAnswering } from "./memory.ts";
import { deciderArguments } from "./options.ts";

/** Cursor may start both hooks at once. */
const START_MS = 2000;
const LOOK_MS = 20;

function isInstalled(project: string | undefined, event: string): boolean {
  try {
    const file = new SettingsFile(hooksFile("cursor", project));
    return ownEntries(file, "cursor", event).some((entry) => coversAll(file, "cursor", entry));
  } catch {
    // Cursor runs no hook from a file that cannot be read.
    return false;
  }
}

/**
 * Whether Cursor's own hook answers this very event, under the same policy. An entry is no proof: anyone may have written
 * it, and Cursor may skip it.
 */
export async function isLeftToCursorHook(options: Decider, { key, project }: Call, event: string): Promise<boolean> {
  if (!isInstalled(undefined, event) && !isInstalled(project, event)) return false;
  for (const end = Date.now() + START_MS; Date.now() < end; await sleep(LOOK_MS)) {
    const decider = takeAnswering(options.state, "cursor", `${event} ${key}`);
    if (decider !== undefined) return decider === deciderArguments(options).join(" ");
  }
  return false;
}
