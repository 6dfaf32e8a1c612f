import type { Scan } from "#bus";
import { clip, newEvent, sha256 } from "#protocol";
import type { AnomalyKind } from "#rules";
import { IN_SPAN, type Span } from "../chain/stored.ts";
import type { Database } from "../clickhouse/database.ts";
import { DETECTORS, type Finding } from "./detectors.ts";

/** An episode is over once it has not been seen for this long. */
const QUIET_MS = 3_600_000;
const MOST_ALERTS = 100;

export const FIRST_SCAN: Scan = { seq: 0, raised: {}, unsent: [] };

/** The events after `after`, up to an hour's worth, so that a backlog is judged as it would have been at the time. */
async function nextStretch(
  database: Database,
  after: number,
): Promise<(Span & { from: number; behind: boolean }) | undefined> {
  const live = "seq > {after:UInt64} AND NOT imported AND type != 'alert'";
  const { first, last, from } = await database.one<{ first: number; last: number; from: number }>(
    `SELECT min(seq) AS first, max(seq) AS last, toUnixTimestamp64Milli(argMin(time, seq)) AS from FROM chain WHERE ${live}`,
    { after },
  );
  if (first === 0) return undefined;
  const { later } = await database.one<{ later: number }>(
    `SELECT min(seq) AS later FROM chain WHERE ${live} AND ${IN_SPAN} AND toUnixTimestamp64Milli(time) > {end:Int64}`,
    { after, through: last, end: from + QUIET_MS },
  );
  return { after, through: later > 0 ? later - 1 : last, from, behind: later > 0 };
}

/** Judges the next stretch of the record. Returns how things then stand, or nothing where there is no new event. */
export async function scanOnce(database: Database, scan: Scan, kinds: AnomalyKind[]): Promise<Scan | undefined> {
  const stretch = await nextStretch(database, scan.seq);
  if (!stretch) return undefined;
  const raised = Object.fromEntries(Object.entries(scan.raised).filter(([, at]) => at > stretch.from - QUIET_MS));
  const unsent: Scan["unsent"] = [];
  for (const kind of kinds) {
    const query = `SELECT * FROM (${DETECTORS[kind].query}) ORDER BY at`;
    for (const finding of await database.select<Finding>(query, stretch)) {
      const matter = sha256(JSON.stringify([kind, finding.agent, finding.subject])).slice(0, 16);
      const known = raised[matter];
      // The rest are found again in the next pass over the same stretch.
      if (known === undefined && unsent.length >= MOST_ALERTS) return { seq: scan.seq, raised, unsent, behind: true };
      raised[matter] = Math.max(known ?? 0, Date.parse(finding.at));
      if (known === undefined) unsent.push(toAlert(kind, finding, `anomaly:${matter}:${stretch.after}`));
    }
  }
  return { seq: stretch.through, raised, unsent, behind: stretch.behind };
}

function toAlert(kind: AnomalyKind, finding: Finding, id: string): Scan["unsent"][number] {
  const { agent, ...columns } = finding;
  const evidence = Object.fromEntries(Object.entries(columns).filter(([, value]) => value !== ""));
  const data = { kind, message: clip(DETECTORS[kind].describe(finding), 600), evidence };
  return { ...newEvent({ type: "alert", data }, agent ? { agent } : {}, id), type: "alert", data };
}
