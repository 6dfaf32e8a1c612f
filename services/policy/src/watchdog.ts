import { z } from "zod";
import {
  consume,
  type Environment,
  type Parcel,
  type ProposalRecord,
  parcel,
  RetryLater,
  readSettings,
  refOf,
  watchdogQueue,
} from "#bus";
import { isFinal, type ProposalRef } from "#protocol";
import { expire } from "./approval.ts";
import type { Dependencies } from "./dependencies.ts";
import { lose } from "./execution.ts";
import { moveTo, type Reaction, type Step } from "./step.ts";

const LONGEST_RUN_MS = 24 * 3_600_000;

const settingsSchema = z.object({ HOLDPOINT_REPORT_SECONDS: z.coerce.number().min(1).default(3600) });

function periodOf(env: Environment): number {
  return readSettings(settingsSchema, env).HOLDPOINT_REPORT_SECONDS * 1000;
}

function nextVisit(ref: ProposalRef, periodMs: number, id?: string): Parcel {
  return parcel(watchdogQueue, { ...refOf(ref), due: new Date(Date.now() + periodMs).toISOString() }, { id });
}

export function armWatchdog(env: Environment): Reaction {
  const periodMs = periodOf(env);
  return (before, record) => (before || isFinal(record.state) ? {} : { parcels: [nextVisit(record, periodMs)] });
}

/** Visits each open proposal once a period, and ends those that nobody else will end. */
export function serveWatchdog({ bus, ledger, env }: Dependencies): Promise<void> {
  const periodMs = periodOf(env);
  return consume(bus, watchdogQueue, async (visit, input) => {
    const early = Date.parse(visit.due) - Date.now();
    if (early > 0) throw new RetryLater(early);
    const record = await ledger.advance(visit, input, (current) => endIfAbandoned(current, Date.now(), periodMs));
    if (record && !isFinal(record.state)) {
      await bus.send(nextVisit(record, periodMs, `${record.agent}/${record.id}/${visit.due}`));
    }
  });
}

function endIfAbandoned(record: ProposalRecord, now: number, periodMs: number): Step | undefined {
  const idleMs = now - Date.parse(record.changedAt);
  if (record.state === "running") return idleMs >= LONGEST_RUN_MS ? lose(record) : undefined;
  if (record.state === "pending") {
    return now - Date.parse(record.approval?.deadline ?? "") >= periodMs ? { record: expire(record) } : undefined;
  }
  if (idleMs < periodMs) return undefined;
  return record.execute
    ? { record: moveTo(record, "expired", "No executor took it in time. Nothing ran.") }
    : { record: moveTo(record, "unknown", "The agent never reported whether it ran.") };
}
