import { closeSync, openSync } from "node:fs";
import AsyncLock from "async-lock";
import { HoldpointError } from "#protocol";
import { runHelper } from "./helper.ts";

const inProcess = new AsyncLock({ maxPending: Infinity });

/** Runs `work` while no other holder of the lock file does, in any process. A crash releases the lock. */
export function withLock<Value>(file: string, work: () => Promise<Value>): Promise<Value> {
  return inProcess.acquire(file, () => holding(file, work));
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
