import { setTimeout as sleep } from "node:timers/promises";

const LOOK_MS = 250;
const MOST_LOOKS = 16;
const BUSY_SHARE = 0.5;

/** Returns a function that waits, for a few seconds at most, while this thread is busy for most of its time. */
export function watchForSpareTime(stopping: AbortSignal): () => Promise<void> {
  let before = performance.eventLoopUtilization();
  let isBusy = false;
  const looking = setInterval(() => {
    const now = performance.eventLoopUtilization();
    isBusy = performance.eventLoopUtilization(now, before).utilization > BUSY_SHARE;
    before = now;
  }, LOOK_MS);
  stopping.addEventListener("abort", () => clearInterval(looking));
  return async () => {
    for (let looks = 0; isBusy && looks < MOST_LOOKS && !stopping.aborted; looks++) await sleep(LOOK_MS);
  };
}
