import { appendFile, mkdir, readFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { type Checkpoint, checkpointStatement, type Keyring, type Signed } from "#bus";
import { HoldpointError } from "#protocol";
import { GENESIS, type Link } from "./row.ts";

export const CHECKPOINT_VERSION = 1;

/** The end of a chain that has no event yet. */
export const NO_CHECKPOINT: Checkpoint = { version: CHECKPOINT_VERSION, ...GENESIS, time: "" };

const journalPath = (stateDir: string): string => join(stateDir, "audit", "checkpoints.jsonl");

/** Where retention has left the chain's beginning, by the latest of these. */
export function startOf(checkpoints: Checkpoint[]): Link {
  return checkpoints.reduce<Link>((latest, { start }) => (start && start.seq > latest.seq ? start : latest), GENESIS);
}

export function furthest(checkpoints: Checkpoint[]): Checkpoint {
  return checkpoints.reduce((best, each) => (each.seq >= best.seq ? each : best), NO_CHECKPOINT);
}

/** `source` names them in the error. */
export function openCheckpoints(signed: unknown[], keyrings: Keyring[], source: string): Checkpoint[] {
  return signed.map((each, index) => {
    const checkpoint = keyrings.map((keyring) => keyring.verify(checkpointStatement, each)).find(Boolean);
    if (checkpoint?.version === CHECKPOINT_VERSION) return checkpoint;
    if (checkpoint) {
      const problem = `Checkpoint ${index + 1} of ${source} has format ${checkpoint.version}, from a newer Holdpoint.`;
      throw new HoldpointError("conflict", `${problem} Upgrade.`);
    }
    const next = "It was altered, or belongs to another installation.";
    throw new HoldpointError(
      "conflict",
      `Checkpoint ${index + 1} of ${source} is not signed with the audit key. ${next}`,
    );
  });
}

export async function appendToJournal(stateDir: string, signed: Signed<Checkpoint>): Promise<void> {
  const path = journalPath(stateDir);
  await mkdir(dirname(path), { recursive: true, mode: 0o700 });
  await appendFile(path, `${JSON.stringify(signed)}\n`, { mode: 0o600, flush: true });
}

/** The checkpoints in the state folder, oldest first. A line that a crash left unfinished is passed over. */
export async function readJournal(stateDir: string): Promise<Signed<Checkpoint>[]> {
  const text = await readFile(journalPath(stateDir), "utf8").catch((error: NodeJS.ErrnoException) =>
    error.code === "ENOENT" ? "" : Promise.reject(error),
  );
  return text.split("\n").flatMap((line) => {
    try {
      return [JSON.parse(line)];
    } catch {
      return [];
    }
  });
}
