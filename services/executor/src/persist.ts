import { setTimeout as sleep } from "node:timers/promises";
import type { Bus } from "#bus";
import { HoldpointError } from "#protocol";

const PAUSE_MS = 250;
const PATIENCE_MS = 15 * 60_000;

/**
 * Repeats an idempotent step on the bus through an outage. A claimed run cannot be begun again, so failing as other
 * handlers do would end it as `unknown`, although this executor knows what happened.
 */
export async function persist<Result>(bus: Bus, step: () => Promise<Result>): Promise<Result> {
  const deadline = Date.now() + PATIENCE_MS;
  for (let failures = 0; ; failures++) {
    try {
      return await step();
    } catch (err) {
      const mayPass = !(err instanceof HoldpointError) || err.code === "unavailable" || err.code === "busy";
      if (!mayPass || Date.now() > deadline || bus.connection.isClosed()) throw err;
      if (failures === 0) bus.log.warn({ err }, "A run is waiting for NATS or the policy service.");
      await sleep(PAUSE_MS);
    }
  }
}
