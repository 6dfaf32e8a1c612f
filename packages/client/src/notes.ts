// What one short-lived process leaves for a later one. A note lasts a week.
import { readdirSync, rmSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileNameFor, readRecord, writeRecord } from "./state.ts";

const KEPT_MS = 7 * 24 * 3600 * 1000;
const SWEEP_CHANCE = 0.002;

const pathOf = (state: string, key: string): string => join(state, "hook", `${fileNameFor(key)}.json`);

/** A tool that the host itself refused is never reported, and its note would stay for ever. */
function sweep(folder: string): void {
  for (const path of readdirSync(folder).map((name) => join(folder, name))) {
    const changed = statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? Date.now();
    if (Date.now() - changed > KEPT_MS) rmSync(path, { force: true });
  }
}

export function writeNote(state: string, key: string, note: object): void {
  const path = pathOf(state, key);
  writeRecord(path, { ...note, key });
  if (Math.random() < SWEEP_CHANCE) sweep(dirname(path));
}

export function readNote<Note>(state: string, key: string): Note | undefined {
  const note = readRecord<Note & { key?: string }>(pathOf(state, key));
  return (note?.key ?? key) === key ? note : undefined;
}

export function dropNote(state: string, key: string): void {
  rmSync(pathOf(state, key), { force: true });
}
