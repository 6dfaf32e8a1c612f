import { setTimeout as sleep } from "node:timers/promises";

const LOOK_MS = 250;
const MOST_LOOKS = 16;
const BUSY_CORES = 0.5;

/**
 * Waits, for a few seconds at most, while this process is busy. Starting a workflow costs as much as dozens of
 * decisions, and only its timers need it soon: a vote starts the workflow by itself.
 */
export function pacer(stopping: AbortSignal): () => Promise<void> {
  let before = process.cpuUsage();
  let isBusy = false;
  const looking = setInterval(() => {
    const { user, system } = process.cpuUsage(before);
    before = process.cpuUsage();
    isBusy = (user + system) / 1000 > LOOK_MS * BUSY_CORES;
  }, LOOK_MS);
  stopping.addEventListener("abort", () => clearInterval(looking));
  return async () => {
    for (let looks = 0; isBusy && looks < MOST_LOOKS && !stopping.aborted; looks++) await sleep(LOOK_MS);
  };
}
