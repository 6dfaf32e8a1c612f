import type { EventLine } from "#bus";
import { type Database, listLiteral, literal } from "../clickhouse/database.ts";

/** The common types. Each is made once and then only copied, so its time narrows the search for its id. */
const COPIED_TYPES = new Set(["proposed", "decided", "requested", "started", "finished", "reported", "ended"]);

/** Each of the entries that is neither stored nor among those `onTheWay` to ClickHouse, once. */
export async function withoutRepeats(
  database: Database,
  entries: EventLine[],
  onTheWay: EventLine[] = [],
): Promise<EventLine[]> {
  const copied = entries.filter(({ type }) => COPIED_TYPES.has(type));
  const others = entries.filter(({ type }) => !COPIED_TYPES.has(type));
  const stored = await Promise.all([storedCopies(database, copied), storedIds(database, others, "1")]);
  const seen = new Set(stored[0].concat(stored[1]));
  for (const { id } of onTheWay) seen.add(id);
  return entries.filter(({ id }) => !seen.has(id) && seen.add(id));
}

/** Few stored events are as young as a new batch, so it is usually quicker to fetch those than to send the ids. */
async function storedCopies(database: Database, entries: EventLine[]): Promise<string[]> {
  if (entries.length === 0) return [];
  const earliest = entries.reduce((best, each) => (each.time < best.time ? each : best));
  const latest = entries.reduce((best, each) => (each.time > best.time ? each : best));
  const [first, last] = [earliest, latest].map(({ time }) => literal(time.slice(0, -1)));
  const during = `time BETWEEN ${first} AND ${last}`;
  const most = entries.length + 1000;
  const rows = await database.select<{ id: string }>(`SELECT id FROM holdpoint.chain WHERE ${during} LIMIT ${most}`);
  return rows.length < most ? rows.map(({ id }) => id) : storedIds(database, entries, during);
}

async function storedIds(database: Database, entries: EventLine[], condition: string): Promise<string[]> {
  if (entries.length === 0) return [];
  const types = listLiteral([...new Set(entries.map(({ type }) => type))]);
  const ids = listLiteral(entries.map(({ id }) => id));
  const query = `SELECT id FROM holdpoint.chain WHERE ${condition} AND type IN ${types} AND id IN ${ids}`;
  return (await database.select<{ id: string }>(query)).map(({ id }) => id);
}
