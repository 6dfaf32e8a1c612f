import { alertResponsesQueue, type Bus, LivePolicy, messageTo, metrics, type Scan, type Store, scanBucket } from "#bus";
import type { AnomalyKind, Settings } from "#rules";
import { IN_SPAN } from "../chain/stored.ts";
import type { Database } from "../clickhouse/database.ts";
import { repeat } from "../schedule.ts";
import { DETECTORS } from "./detectors.ts";
import { FIRST_SCAN, scanOnce } from "./scan.ts";

const KEY = "anomalies";
const DEFAULT_EVERY_SECONDS = 60;
const DEFAULT_TIGHTEN_SECONDS = 3600;

type Responses = NonNullable<Settings["anomalies"]>;

/** Runs the detectors on a schedule. Replicas race to store each advance, and only the winner's alerts exist. */
export async function watchForAnomalies(bus: Bus, database: Database): Promise<void> {
  const [policy, scans] = await Promise.all([LivePolicy.open(bus), bus.store(scanBucket)]);
  const responses = (): Responses => policy.current.settings.anomalies ?? {};
  const every = (): number => {
    try {
      return Math.max(1, responses().check_every ?? DEFAULT_EVERY_SECONDS);
    } catch {
      // No policy is in force yet.
      return DEFAULT_EVERY_SECONDS;
    }
  };
  repeat(bus, "anomalies", every, async () => {
    while (bus.serving && !bus.lifetime.stopping.aborted && (await advance(bus, database, scans, responses())));
  });
}

/** Returns whether more may be waiting. */
async function advance(bus: Bus, database: Database, scans: Store<Scan>, responses: Responses): Promise<boolean> {
  const { value: scan = FIRST_SCAN, revision } = await scans.entry(KEY);
  if (scan.unsent.length > 0) {
    for (const alert of scan.unsent) await raise(bus, alert, responses);
    await scans.swap(KEY, { ...scan, unsent: [] }, revision);
    return Boolean(scan.behind);
  }
  const kinds = (Object.keys(DETECTORS) as AnomalyKind[]).filter((kind) => responses[kind] !== "off");
  const next = await scanOnce(database, scan, kinds);
  if (!next || !(await scans.swap(KEY, next, revision))) return false;
  await observeWaits(database, scan.seq, next.seq);
  return next.unsent.length > 0 || Boolean(next.behind);
}

async function raise(bus: Bus, alert: Scan["unsent"][number], responses: Responses): Promise<void> {
  const { agent, id, data } = alert;
  const response = responses[data.kind as AnomalyKind];
  if (agent && (response === "tighten" || response === "stop")) {
    const seconds = responses.tighten_for ?? DEFAULT_TIGHTEN_SECONDS;
    // The policy service gives its own event this message's id, so it must differ from the alert's.
    await bus.send(
      messageTo(alertResponsesQueue, { agent, response, seconds, reason: data.message }, { id: `${id}:response` }),
    );
  }
  await bus.record(alert);
}

/** Counted here because the scan passes each event exactly once, on one replica. */
async function observeWaits(database: Database, after: number, through: number): Promise<void> {
  const closings = `FROM chain WHERE ${IN_SPAN}
    AND (type IN ('approved', 'modified') OR (type = 'ended' AND state IN ('rejected', 'expired')))`;
  const span = { after, through };
  if ((await database.select(`SELECT seq ${closings} LIMIT 1`, span)).length === 0) return;
  const closed = await database.select<{ outcome: string; wait_seconds: number }>(
    `SELECT outcome, wait_seconds FROM approvals
    WHERE (agent, proposal_id, assumeNotNull(closed_at)) IN (SELECT agent, proposal_id, time ${closings})`,
    span,
  );
  for (const { outcome, wait_seconds } of closed) metrics.waits.observe({ outcome }, wait_seconds);
}
