import { closeSync, openSync } from "node:fs";
import { HoldpointError } from "#protocol";
import { runHelper } from "./helper.ts";

const turns = new Map<string, Promise<unknown>>();

/** Runs `work` while no other holder of the lock file does, in any process. A crash releases the lock. */
export function withLock<Value>(file: string, work: () => Promise<Value>): Promise<Value> {
  const turn = (turns.get(file) ?? Promise.resolve()).then(() => holding(file, work));
  const over: Promise<unknown> = turn.catch(() => {}).then(() => turns.get(file) === over && turns.delete(file));
  turns.set(file, over);
  return turn;
}

async function holding<Value>(file: string, work: () => Promise<Value>): Promise<Value> {
  const descriptor = openSync(file, "a", 0o600);
  try {
    // Node has no flock. The lock belongs to the open file, so it outlives the program that takes it.
    const { code, stderr } = await runHelper("flock", ["3"], { descriptor });
    if (code !== 0) throw new HoldpointError("unavailable", `Cannot lock ${file}: ${stderr}. Install util-linux.`);
    return await work();
  } finally {
    closeSync(descriptor);
  }
}
