import { closeSync, constants, openSync } from "node:fs";
import { open } from "node:fs/promises";
import AsyncLock from "async-lock";
import { HoldpointError } from "#protocol";
import { runHelper } from "./helper.ts";

const inProcess = new AsyncLock({ maxPending: Infinity });

/** O_SHLOCK and O_EXLOCK, with which macOS locks a file as it opens it. It has no `flock` program. */
const ON_OPENING = { "-s": 0x10, "-x": 0x20 };
type Mode = keyof typeof ON_OPENING;

/** Runs `work` while no other holder of the lock file does, in any process. A crash releases the lock. */
export function withLock<Value>(file: string, work: () => Promise<Value>): Promise<Value> {
  return inProcess.acquire(file, () => holding(file, "-x", work));
}

/** Any number may hold it so, but none beside a `withLock`. */
export function withSharedLock<Value>(file: string, work: () => Promise<Value>): Promise<Value> {
  return holding(file, "-s", work);
}

async function holding<Value>(file: string, mode: Mode, work: () => Promise<Value>): Promise<Value> {
  if (process.platform === "darwin") {
    const handle = await open(file, constants.O_RDWR | constants.O_CREAT | ON_OPENING[mode], 0o600);
    return work().finally(() => handle.close());
  }
  const descriptor = openSync(file, "a+", 0o600);
  try {
    // Node has no flock. The lock belongs to the open file, so it outlives the program that takes it.
    const env = { PATH: `${process.env.PATH ?? ""}:/usr/bin:/bin` };
    const { code, stderr } = await runHelper("flock", [mode, "3"], { descriptor, env });
    if (code !== 0) throw new HoldpointError("unavailable", `Cannot lock ${file}: ${stderr}. Install util-linux.`);
    return await work();
  } finally {
    closeSync(descriptor);
  }
}
