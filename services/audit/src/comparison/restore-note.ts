// `holdpoint restore` runs while no service does, so it leaves this note for the audit service.
import { existsSync } from "node:fs";
import { readFile, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { checkFormat } from "#bus";
import { HoldpointError } from "#protocol";

const VERSION = 1;

export interface Restore {
  backedUpAt: string;
  restoredAt: string;
  by: string;
  keptRecord: boolean;
}

const notePath = (stateDir: string): string => join(stateDir, "restored.json");

export async function noteRestore(stateDir: string, restore: Restore): Promise<void> {
  const draft = `${notePath(stateDir)}.draft`;
  await writeFile(draft, JSON.stringify({ version: VERSION, ...restore }), { mode: 0o600, flush: true });
  await rename(draft, notePath(stateDir));
}

export async function readRestore(stateDir: string): Promise<Restore | undefined> {
  if (!existsSync(notePath(stateDir))) return undefined;
  const { version, ...restore } = await readFile(notePath(stateDir), "utf8")
    .then(JSON.parse)
    .catch(() => {
      throw new HoldpointError("conflict", `${notePath(stateDir)} is damaged. Run \`holdpoint restore\` again.`);
    });
  checkFormat(version, VERSION);
  return restore;
}

export const forgetRestore = (stateDir: string): Promise<void> => rm(notePath(stateDir), { force: true });
