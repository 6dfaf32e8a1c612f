import type { AuditParams, AuditReply, Verdict } from "#protocol";
import type { Database } from "../clickhouse/database.ts";
import { filtersOf, newestOfType, pageOf } from "./conditions.ts";

const COUNTS =
  "countIf(verdict = 'allow') AS allow, countIf(verdict = 'ask') AS ask, countIf(verdict = 'block') AS block";
const STARTS = { minute: "toStartOfMinute", hour: "toStartOfHour", day: "toStartOfDay" };

/** With ROLLUP the total comes as one more row, whose time is the epoch and so sorts first. */
async function overTime<Tally>(
  database: Database,
  select: string,
  params: Record<string, unknown>,
  empty: Tally,
): Promise<{ total: Tally; series: (Tally & { time: string })[] }> {
  const [first, ...series] = await database.select<Tally & { time: string }>(
    `SELECT start AS time, * EXCEPT start FROM (${select} GROUP BY start WITH ROLLUP) ORDER BY start`,
    params,
  );
  if (!first) return { total: empty, series };
  const { time: _epoch, ...total } = first;
  return { total: total as Tally, series };
}

export function verdicts(database: Database, given: AuditParams<"verdicts">): Promise<AuditReply<"verdicts">> {
  const { where, params } = filtersOf(given);
  const select = `SELECT ${STARTS[given.bucket]}(time) AS start, countIf(verdict != '') AS actions, ${COUNTS},
      countIf(verdict = '') AS interruptions, round(100 * interruptions / nullIf(actions, 0), 2) AS per100
    FROM (SELECT time, verdict FROM verdicts WHERE ${where}
      UNION ALL SELECT time, '' FROM chain WHERE type = 'requested' AND ${where})`;
  const empty = { actions: 0, allow: 0, ask: 0, block: 0, interruptions: 0, per100: null };
  return overTime<AuditReply<"verdicts">["total"]>(database, select, params, empty);
}

export function waits(database: Database, given: AuditParams<"waits">): Promise<AuditReply<"waits">> {
  const { where, params } = filtersOf(given);
  const select = `SELECT ${STARTS[given.bucket]}(time) AS start, count() AS requests,
      round(quantileExactInclusive(0.5)(wait_seconds), 3) AS median, round(quantileExactInclusive(0.9)(wait_seconds), 3) AS p90
    FROM (SELECT agent, requested_at AS time, wait_seconds FROM approvals WHERE closed_at IS NOT NULL) WHERE ${where}`;
  return overTime<AuditReply<"waits">["total"]>(database, select, params, { requests: 0, median: null, p90: null });
}

/** Each action counts for its agent and for each of its rules, so that one pass gives both lists. */
export async function busiest(database: Database, given: AuditParams<"busiest">): Promise<AuditReply<"busiest">> {
  const { where, params } = filtersOf(given);
  const rows = await database.select<{ list: string; name: string } & Record<Verdict, number>>(
    `SELECT owner.1 AS list, owner.2 AS name,
      sumIf(n, verdict = 'allow') AS allow, sumIf(n, verdict = 'ask') AS ask, sumIf(n, verdict = 'block') AS block
    FROM (SELECT agent, rules, verdict, count() AS n FROM verdicts WHERE ${where} GROUP BY agent, rules, verdict)
    ARRAY JOIN arrayPushBack(arrayMap(rule -> ('rules', rule), rules), ('agents', agent)) AS owner
    GROUP BY list, name
    ORDER BY if(list = 'rules', 0, allow) + ask + block DESC, allow DESC, name LIMIT ${given.limit} BY list`,
    params,
  );
  return {
    rules: rows.flatMap(({ list, name, ...counts }) => (list === "rules" ? [{ rule: name, ...counts }] : [])),
    agents: rows.flatMap(({ list, name, ...counts }) => (list === "agents" ? [{ agent: name, ...counts }] : [])),
  };
}

export async function alerts(database: Database, given: AuditParams<"alerts">): Promise<AuditReply<"alerts">> {
  const { rows, next } = pageOf(await newestOfType(database, "alert", given), given.limit);
  return { alerts: rows, next };
}
