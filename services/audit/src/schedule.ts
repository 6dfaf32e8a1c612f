import { setTimeout as sleep } from "node:timers/promises";
import { type Bus, metrics } from "#bus";

const LONGEST_RETRY_MS = 5000;

type Task = "checkpoint" | "retention" | "anomalies" | "otlp";

/** Sleeps, but no longer than the service lives. */
export function pause({ lifetime }: Bus, ms: number): Promise<void> {
  return sleep(ms, undefined, { signal: lifetime.stopping }).catch(() => undefined);
}

/** Tries a write until ClickHouse takes it, and is not ready meanwhile. Returns false if the service stops first. */
export async function untilDone(bus: Bus, write: () => Promise<void>): Promise<boolean> {
  for (let failures = 0; ; failures++) {
    try {
      await write();
      if (!bus.serving) bus.log.info("Events reach ClickHouse again.");
      bus.serving = true;
      return true;
    } catch (err) {
      metrics.auditFailures.inc({ task: "write" });
      if (failures === 0) bus.log.error({ err }, "Cannot write to ClickHouse. Events wait in NATS until it can.");
      bus.serving = false;
    }
    if (bus.lifetime.stopping.aborted) return false;
    await pause(bus, Math.min(100 * 2 ** failures, LONGEST_RETRY_MS));
  }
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
