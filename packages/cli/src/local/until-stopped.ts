import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "#protocol";

/** A part that takes longer than this to stop is left behind. Its work is stored, and comes again. */
const PATIENCE_MS = 6000;

export interface Supervision {
  /** Parts stop in the reverse of the order in which they were added. */
  add(stop: () => Promise<unknown>): void;
  /** Ends everything, with this error. */
  fail(error: unknown): void;
}

/** Starts long-running parts, waits for a signal to stop, and then stops them in order. */
export async function runUntilStopped(start: (supervision: Supervision) => Promise<void>): Promise<void> {
  const parts: (() => Promise<unknown>)[] = [];
  // Output that goes to a full disk, or to a terminal that has closed, is no reason to stop serving.
  for (const stream of [process.stdout, process.stderr]) stream.removeAllListeners("error").on("error", () => {});
  try {
    await new Promise<void>((resolve, reject) => {
      for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) process.on(signal, () => resolve());
      start({ add: (stop) => parts.unshift(stop), fail: reject }).catch(reject);
    });
  } finally {
    for (const stop of parts.splice(0)) {
      const stopped = stop().catch((error: unknown) =>
        console.error(`A part did not stop cleanly: ${messageOf(error)}`),
      );
      await Promise.race([stopped, sleep(PATIENCE_MS, undefined, { ref: false })]);
    }
    // Whatever still holds the process open has been left behind. The delay lets the caller print its error.
    setTimeout(() => process.exit(), 100).unref();
  }
}
