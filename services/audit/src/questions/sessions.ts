import { type AuditParams, type AuditReply, HoldpointError, type SessionRow } from "#protocol";
import { type Database, listLiteral } from "../clickhouse/database.ts";
import { EVENT_COLUMNS, type EventRow, filtersOf, pageOf, parseEvent } from "./conditions.ts";
import { searchFor } from "./search.ts";

type Named = Pick<SessionRow, "agent" | "session">;

/** The filters choose the sessions. Their times and counts are those of each session as a whole. */
export async function sessions(database: Database, given: AuditParams<"sessions">): Promise<AuditReply<"sessions">> {
  const { before, limit } = given;
  const { where, params } = searchFor({ ...given, before: undefined });
  const { rows, next } = pageOf(
    await database.select<Named & { seq: number }>(
      `SELECT agent, session, last AS seq
      FROM (SELECT agent, session, max(seq) AS last FROM chain WHERE ${where} AND session != '' GROUP BY agent, session)
      WHERE ${before === undefined ? 1 : `last < ${before}`} ORDER BY last DESC LIMIT ${limit + 1}`,
      params,
    ),
    limit,
  );
  if (rows.length === 0) return { sessions: [] };
  const counted = await database.select<SessionRow>(
    `SELECT agent, session, min(first) AS began, max(final) AS latest, count() AS actions,
      countIf(waited OR last = 'ask') AS asked, countIf(last = 'block') AS blocked
    FROM (SELECT agent, session, min(time) AS first, max(time) AS final, argMaxIf(verdict, (time, seq), verdict != '') AS last,
        countIf(type IN ('requested', 'joined')) > 0 AS waited
      FROM chain WHERE type IN ('decided', 'modified', 'requested', 'joined', 'ended')
        AND session IN ${listLiteral(rows.map((row) => row.session))}
      GROUP BY agent, session, proposal_id HAVING last != '')
    GROUP BY agent, session`,
  );
  const inOrder = rows.flatMap((row) =>
    counted.filter(({ agent, session }) => agent === row.agent && session === row.session),
  );
  return { sessions: inOrder, next };
}

export async function session(database: Database, given: AuditParams<"session">): Promise<AuditReply<"session">> {
  const { where, params } = filtersOf({ ...given, session: given.id });
  const query = `SELECT ${EVENT_COLUMNS} FROM chain WHERE (type, seq) IN
    (SELECT type, seq FROM chain WHERE ${where} ORDER BY seq LIMIT ${given.limit + 1}) ORDER BY seq`;
  const { rows, next } = pageOf(await database.select<EventRow>(query, params), given.limit);
  if (rows.length === 0 && !given.after) {
    throw new HoldpointError("not_found", `The record has no session ${given.id}. \`audit sessions\` lists them.`);
  }
  return { events: rows.map(parseEvent), next };
}
