import { readdirSync, rmSync, statSync, unlinkSync } from "node:fs";
import { join } from "node:path";
import type { Opened } from "../keep/kept-call.ts";
import { fileNameFor, ifPresent, readRecord, writeRecord } from "../state.ts";

// What one run of the hook leaves for a later one.

const KEPT_MS = 7 * 24 * 3600 * 1000;
const SWEEP_CHANCE = 0.002;

const notePath = (state: string, key: string): string => join(state, "hook", `${fileNameFor(key)}.json`);

/** A tool that the host itself refused is never reported, and its note would stay for ever. */
function sweep(folder: string): void {
  for (const path of readdirSync(folder).map((name) => join(folder, name))) {
    const changed = statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? Date.now();
    if (Date.now() - changed > KEPT_MS) rmSync(path, { force: true });
  }
}

/** A call that may run. */
export interface CallNote {
  /** Its proposals. */
  ids: string[];
  opened?: Opened;
}

export function rememberCall(state: string, key: string, note: CallNote): void {
  writeRecord(notePath(state, key), note);
  if (Math.random() < SWEEP_CHANCE) sweep(join(state, "hook"));
}

/** It is given out once. */
export function takeCall(state: string, key: string): CallNote {
  const note = readRecord<CallNote>(notePath(state, key));
  ifPresent(() => unlinkSync(notePath(state, key)));
  return note ?? { ids: [] };
}

export function addedFolders(state: string, session: string | undefined): string[] {
  const note = session ? readRecord<{ session: string; folders: string[] }>(notePath(state, session)) : undefined;
  return note && note.session === session ? note.folders : [];
}

export function rememberFolder(state: string, session: string, folder: string): void {
  writeRecord(notePath(state, session), { session, folders: [...new Set([...addedFolders(state, session), folder])] });
}
