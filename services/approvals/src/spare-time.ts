import { setTimeout as sleep } from "node:timers/promises";
import { activeMsOfAllThreads } from "#bus";

const LOOK_MS = 250;
const MOST_LOOKS = 16;
const BUSY_SHARE = 0.5;

/** Returns a function that waits, for a few seconds at most, while the process's services are busy most of the time. */
export function watchForSpareTime(stopping: AbortSignal): () => Promise<void> {
  const look = (): { at: number; activeMs: number } => ({ at: performance.now(), activeMs: activeMsOfAllThreads() });
  let before = look();
  let isBusy = false;
  const looking = setInterval(() => {
    const now = look();
    isBusy = (now.activeMs - before.activeMs) / (now.at - before.at) > BUSY_SHARE;
    before = now;
  }, LOOK_MS);
  stopping.addEventListener("abort", () => clearInterval(looking));
  return async () => {
    for (let looks = 0; isBusy && looks < MOST_LOOKS && !stopping.aborted; looks++) await sleep(LOOK_MS);
  };
}
