import { setTimeout as sleep } from "node:timers/promises";
import { type Bus, metrics } from "#bus";

export type Task = "write" | "checkpoint" | "retention" | "anomalies";

/** Sleeps, but no longer than the service lives. */
export function pause({ lifetime }: Bus, ms: number): Promise<void> {
  return sleep(ms, undefined, { signal: lifetime.stopping }).catch(() => undefined);
}

/** Runs a task now and again after each pause. A failure is counted and logged, and the next turn tries again. */
export function repeat(bus: Bus, task: Task, seconds: () => number, work: () => Promise<void>): void {
  metrics.auditFailures.inc({ task }, 0);
  const loop = async (): Promise<void> => {
    while (!bus.lifetime.stopping.aborted) {
      await work().catch((err: unknown) => {
        metrics.auditFailures.inc({ task });
        bus.log.warn({ err, task }, `The audit service's ${task} task failed; it will be tried again.`);
      });
      // Asked each second, so that a new policy's interval holds at once.
      const since = Date.now();
      do await pause(bus, Math.min(1000, seconds() * 1000));
      while (!bus.lifetime.stopping.aborted && Date.now() - since < seconds() * 1000);
    }
  };
  bus.lifetime.track(loop());
}
