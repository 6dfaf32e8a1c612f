import type { StoredEvent } from "#protocol";
import { type Database, literal, type Params } from "../clickhouse/database.ts";

export const moment = (name: string): string => `parseDateTime64BestEffort({${name}:String}, 3, 'UTC')`;

/** The SQL for each filter. Values reach ClickHouse as parameters, never in the text. */
const FILTERS: Record<string, string> = {
  since: `time >= ${moment("since")}`,
  until: `time < ${moment("until")}`,
  agent: "agent = {agent:String}",
  session: "session = {session:String}",
  verdict: "verdict = {verdict:String}",
  risk: "risk = {risk:String}",
  before: "seq < {before:UInt64}",
  after: "seq > {after:UInt64}",
};

/** The condition for those filters that are given, with its parameters. */
export function filtersOf(given: Params): { where: string; params: Params } {
  const used = Object.keys(FILTERS).filter((name) => given[name] !== undefined);
  return {
    where: used.map((name) => FILTERS[name]).join(" AND ") || "1",
    params: Object.fromEntries(used.map((name) => [name, given[name]])),
  };
}

export const EVENT_COLUMNS = "seq, time, type, agent, proposal_id, session, imported, data";
export type EventRow = Omit<StoredEvent, "data"> & { data: string };

export function parseEvent(row: EventRow): StoredEvent {
  const data = JSON.parse(row.data);
  // Older reports hold what a failed command printed, which is not for every role.
  return { ...row, data: row.type === "reported" ? { ...data, error: undefined } : data };
}

/** `rows` was read with one more than the limit, to learn whether another page follows. */
export function pageOf<Row extends { seq: number }>(rows: Row[], limit: number): { rows: Row[]; next?: number } {
  return { rows: rows.slice(0, limit), next: rows.length > limit ? rows[limit - 1]?.seq : undefined };
}

/** Reads one more than the limit, for `pageOf`. */
export async function newestOfType(
  database: Database,
  type: string,
  given: Params & { limit: number },
): Promise<StoredEvent[]> {
  const { where, params } = filtersOf(given);
  const query = `SELECT ${EVENT_COLUMNS} FROM chain WHERE type = ${literal(type)} AND ${where}
    ORDER BY seq DESC LIMIT ${given.limit + 1}`;
  return (await database.select<EventRow>(query, params)).map(parseEvent);
}
