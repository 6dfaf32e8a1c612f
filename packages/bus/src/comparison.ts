import type { Bus } from "./bus.ts";
import { comparisonBucket, LAST_COMPARISON, type Mismatch, mismatchesBucket } from "./channels/comparison.ts";

/**
 * Changes whenever NATS may have lost data: a lone server has a new id after each start. A cluster's node gets what it
 * lacks from the others. Nothing, while there is no connection.
 */
export function serverRun({ connection: { info } }: Bus): string | undefined {
  return info && (info.cluster ? `cluster ${info.cluster}` : info.server_id);
}

/** The policy service stops everything for it, unless it has done so for this `key` before. */
export async function reportMismatch(bus: Bus, key: string, mismatch: Mismatch): Promise<void> {
  await (await bus.store(mismatchesBucket)).swap(key, mismatch, 0);
}

/** Whether the stores have been compared since NATS started, and whatever that found has been handled. */
export async function isCompared(bus: Bus): Promise<boolean> {
  const last = await (await bus.store(comparisonBucket)).get(LAST_COMPARISON);
  if (last?.server === undefined || last.server !== serverRun(bus)) return false;
  return (await (await bus.store(mismatchesBucket)).values()).every(({ handled }) => handled);
}
