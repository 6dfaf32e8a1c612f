import { setTimeout as sleep } from "node:timers/promises";
import { type Bus, nextDue, pendingBucket, proposalsBucket, recordKey } from "#bus";
import type { ProposalRef } from "#protocol";

const PERIOD_MS = 30_000;
const OVERDUE_MS = 5000;

/** Wakes each request whose timer is overdue, as it is when its workflow was terminated or Temporal lost its data. */
export async function sweep(bus: Bus, wake: (ref: ProposalRef) => Promise<unknown>): Promise<void> {
  const { stopping } = bus.lifetime;
  const [pending, records] = await Promise.all([bus.store(pendingBucket), bus.store(proposalsBucket)]);
  while (!stopping.aborted) {
    try {
      for (const ref of await pending.values()) {
        if (stopping.aborted) return;
        const { state, approval } = (await records.get(recordKey(ref))) ?? {};
        const isOpen = state === "pending" && approval && !approval.joined;
        if (isOpen && Date.now() - nextDue(approval) > OVERDUE_MS) await wake(ref);
      }
    } catch (err) {
      bus.log.warn({ err }, "Could not look for overdue requests; trying again later.");
    }
    await sleep(PERIOD_MS, undefined, { signal: stopping }).catch(() => {});
  }
}
