// `holdpoint restore` runs while no service does, so it leaves this note for the audit service.
import { readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { checkFormat } from "#bus";

const VERSION = 1;

export interface Restore {
  backedUpAt: string;
  restoredAt: string;
  by: string;
}

const notePath = (stateDir: string): string => join(stateDir, "restored.json");

export function noteRestore(stateDir: string, restore: Restore): Promise<void> {
  return writeFile(notePath(stateDir), JSON.stringify({ version: VERSION, ...restore }), { mode: 0o600, flush: true });
}

export async function readRestore(stateDir: string): Promise<Restore | undefined> {
  const text = await readFile(notePath(stateDir), "utf8").catch((error: NodeJS.ErrnoException) =>
    error.code === "ENOENT" ? undefined : Promise.reject(error),
  );
  if (text === undefined) return undefined;
  const { version, ...restore } = JSON.parse(text);
  checkFormat(version, VERSION);
  return restore;
}

export const forgetRestore = (stateDir: string): Promise<void> => rm(notePath(stateDir), { force: true });
