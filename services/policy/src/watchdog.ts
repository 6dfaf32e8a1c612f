import { z } from "zod";
import { Batches, consume, type ProposalRecord, parcel, RetryLater, readSettings, refOf, watchdogQueue } from "#bus";
import { isFinal, isoTime, type ProposalRef, sha256 } from "#protocol";
import { expire } from "./approval.ts";
import type { Dependencies } from "./dependencies.ts";
import { lose } from "./execution.ts";
import { moveTo, type Step } from "./step.ts";

const LONGEST_RUN_MS = 24 * 3_600_000;
/** Proposals that wait here still count towards their agent's share of the queue, so a round is well under that. */
const ROUND = { mostSize: 100, lingerMs: 100 };

const settingsSchema = z.object({ HOLDPOINT_REPORT_SECONDS: z.coerce.number().min(1).default(3600) });

/** Resolves once a proposal is on the watchdog's round. */
export type Watch = (ref: ProposalRef) => Promise<void>;

/** Visits each open proposal once a period, and ends those that nobody else will end. */
export async function serveWatchdog({ bus, ledger, env }: Dependencies): Promise<Watch> {
  const periodMs = readSettings(settingsSchema, env).HOLDPOINT_REPORT_SECONDS * 1000;
  const visitLater = (proposals: ProposalRef[], id?: string): Promise<void> =>
    bus.send(parcel(watchdogQueue, { due: isoTime(Date.now() + periodMs), proposals }, { id }));

  await consume(bus, watchdogQueue, async ({ due, proposals }, input) => {
    const early = Date.parse(due) - Date.now();
    if (early > 0) throw new RetryLater(early);
    const records = await Promise.all(
      proposals.map((ref) => ledger.advance(ref, input, (current) => endIfAbandoned(current, Date.now(), periodMs))),
    );
    const open = records.flatMap((record) => (record && !isFinal(record.state) ? [refOf(record)] : []));
    if (open.length > 0) await visitLater(open, sha256(input));
  });
  const rounds = new Batches<ProposalRef>(visitLater, ROUND);
  return (ref) => rounds.add(refOf(ref));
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
