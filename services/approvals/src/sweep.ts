import { setTimeout as sleep } from "node:timers/promises";
import { type Bus, nextDue, PendingRecords } from "#bus";
import type { ProposalRef } from "#protocol";

const PERIOD_MS = 30_000;
const OVERDUE_MS = 5000;

/** Wakes each request whose timer is overdue, as it is when its workflow was terminated or Temporal lost its data. */
export async function sweep(bus: Bus, wake: (ref: ProposalRef) => Promise<unknown>): Promise<void> {
  const { stopping } = bus.lifetime;
  const pending = await PendingRecords.shared(bus);
  while (!stopping.aborted) {
    try {
      for (const { agent, id, approval } of await pending.list()) {
        if (stopping.aborted) return;
        if (approval && !approval.joined && Date.now() - nextDue(approval) > OVERDUE_MS) await wake({ agent, id });
      }
    } catch (err) {
      bus.log.warn({ err }, "Could not look for overdue requests; trying again later.");
    }
    await sleep(PERIOD_MS, undefined, { signal: stopping }).catch(() => {});
  }
}
