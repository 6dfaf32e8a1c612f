import { setTimeout as sleep } from "node:timers/promises";
import {
  type Comparison,
  comparisonBucket,
  LAST_COMPARISON,
  mismatchesBucket,
  proposalsBucket,
  reportMismatch,
  serverRun,
} from "#bus";
import { BY_COMPARISON } from "#lifecycle";
import { newEvent, sha256 } from "#protocol";
import type { Dependencies } from "../dependencies.ts";
import type { Ledger } from "../ledger.ts";
import { compareWithRecord } from "./against-record.ts";
import type { Hold } from "./hold.ts";
import { haveMoved, type Marks, shrunken, takeMarks } from "./marks.ts";
import { repair } from "./repair.ts";
import { describeLoss, describeRepair, isRestore, reasonFor } from "./report.ts";

const ROUND_MS = 2000;
const RETRY_MS = 100;
/** A cluster's new leader, and a write whose event is yet to follow, look like a loss for a moment. */
const SECOND_LOOK_MS = 1500;
const PATIENCE_MS = 30_000;

/**
 * Lost data must never open the gate. Each round notes how much every bucket holds. After NATS has restarted, or a
 * bucket has shrunk, nothing is decided until NATS has been compared with the audit record.
 */
export function watchStores(dependencies: Dependencies, ledger: Ledger, hold: Hold): void {
  const { bus } = dependencies;
  const { stopping } = bus.lifetime;
  const loop = async (): Promise<void> => {
    let warnAt = Date.now() + PATIENCE_MS;
    while (!stopping.aborted) {
      await round(dependencies, ledger, hold).catch((err: unknown) => {
        if (!hold.isOn || Date.now() < warnAt) return bus.log.debug({ err }, "Could not compare the stores.");
        bus.log.error({ err }, "Nothing is decided until NATS has been compared with the audit record.");
        warnAt = Number.POSITIVE_INFINITY;
      });
      if (!hold.isOn) warnAt = Date.now() + PATIENCE_MS;
      const due = Date.now() + ROUND_MS;
      do await sleep(RETRY_MS);
      while (!stopping.aborted && !hold.isOn && Date.now() < due);
    }
    // The last writes before a stop count too.
    if (!hold.isOn) await round(dependencies, ledger, hold).catch(() => undefined);
  };
  bus.lifetime.track(loop());
}

async function round(dependencies: Dependencies, ledger: Ledger, hold: Hold): Promise<void> {
  const { bus } = dependencies;
  const server = serverRun(bus);
  const store = await bus.store(comparisonBucket);
  const { value: last = { marks: {} }, revision } = await store.entry(LAST_COMPARISON);
  const marks = await marksSince(dependencies, hold, last);
  const hasLost = shrunken(last.marks, marks).length > 0;
  if (last.server !== server || hasLost || hold.hasMismatch) {
    hold.trust(undefined);
    await compare(dependencies, marks);
    await handleMismatches(dependencies, ledger, marks);
  }
  const isNews = last.server !== server || haveMoved(last.marks, marks);
  // Where another replica has written first, the next round reads that.
  const isStored = isNews ? await store.swap(LAST_COMPARISON, { server, marks }, revision).catch(unlessSettled) : true;
  if (isStored || last.server === server) hold.trust(server);
  // So that the loss of the marks themselves is noticed. The record keeps one.
  if (isStored && last.server !== server)
    await bus.record(newEvent({ type: "watch_began", data: {} }, {}, "watch_began"));

  /** A full disk takes no new marks, and the old ones still hold. */
  function unlessSettled(error: unknown): Promise<never> | undefined {
    return last.server === server && !hasLost ? undefined : Promise.reject(error);
  }
}

/** Reports each bucket that has shrunk, before later writes can hide it. */
async function marksSince({ bus }: Dependencies, hold: Hold, last: Comparison): Promise<Marks> {
  const first = await takeMarks(bus);
  if (shrunken(last.marks, first).length === 0) return first;
  hold.trust(undefined);
  await sleep(SECOND_LOOK_MS);
  const marks = await takeMarks(bus);
  for (const bucket of shrunken(last.marks, marks)) {
    await reportMismatch(bus, `bucket.${bucket}.${last.marks[bucket]?.at}`, { problem: describeLoss(bucket) });
  }
  return marks;
}

async function compare(dependencies: Dependencies, marks: Marks): Promise<void> {
  const look = (): Promise<string[]> => compareWithRecord(dependencies, marks[proposalsBucket.name]);
  if ((await look()).length === 0) return;
  await sleep(SECOND_LOOK_MS);
  for (const problem of await look()) {
    await reportMismatch(dependencies.bus, `record.${sha256(`${serverRun(dependencies.bus)} ${problem}`)}`, {
      problem,
    });
  }
}

async function handleMismatches(dependencies: Dependencies, ledger: Ledger, marks: Marks): Promise<void> {
  const { bus, stops } = dependencies;
  const store = await bus.store(mismatchesBucket);
  const open = (await store.entries()).flatMap(({ key, value }) => (value && !value.handled ? [{ key, value }] : []));
  if (open.length === 0) return;
  const mismatches = open.map(({ value }) => value);
  const isRestored = mismatches.some(isRestore);
  const repaired = await repair(dependencies, ledger, { mark: marks[proposalsBucket.name], isRestore: isRestored });
  await stops.stop({ kind: "stop", by: BY_COMPARISON, reason: reasonFor(mismatches) });

  const message = describeRepair(mismatches, repaired);
  const evidence = { mayHaveRun: repaired.unknown.slice(0, 1000) };
  const alert = { type: "alert", data: { kind: isRestored ? "restored" : "state_lost", message, evidence } } as const;
  bus.log.info(message);
  await bus.record(newEvent(alert, {}, `mismatch/${sha256(`${serverRun(bus)} ${open.map(({ key }) => key)}`)}`));
  for (const { key, value } of open) await store.put(key, { ...value, handled: true });
}
