import { type Checkpoint, checkpointStatement, type Keyring, type Signed } from "#bus";
import type { Database } from "../clickhouse/database.ts";
import { ROW_COLUMNS, type Row } from "./row.ts";

/** Larger pages take more memory and save no time. */
const PAGE = { rows: 8000, bytes: 16 * 1024 ** 2 };

export const IN_SPAN = "seq > {after:UInt64} AND seq <= {through:UInt64}";

/** A stretch of the chain. */
export type Span = { after: number; through: number };

/** Divides a stretch into pages of bounded size, stepping over places where there is no row. */
export async function* pagesOf(
  database: Database,
  { after, through }: Span,
  { rows, bytes } = PAGE,
): AsyncGenerator<Span> {
  while (after < through) {
    const { end } = await database.one<{ end: number }>(
      `SELECT max(seq) AS end FROM (
        SELECT seq, sum(bytes) OVER (ORDER BY seq) - bytes AS earlier FROM holdpoint.chain WHERE ${IN_SPAN}
      ) WHERE earlier < ${bytes}`,
      { after, through: Math.min(after + rows, through) },
    );
    if (end > after) {
      yield { after, through: end };
      after = end;
      continue;
    }
    const query = `SELECT minOrNull(seq) AS next FROM holdpoint.chain WHERE ${IN_SPAN}`;
    const { next } = await database.one<{ next: number | null }>(query, { after, through });
    after = next === null ? through : next - 1;
  }
}

export function rowsOf(database: Database, page: Span): Promise<Iterable<Row>> {
  return database.selectLazily<Row>(`SELECT ${ROW_COLUMNS} FROM holdpoint.chain WHERE ${IN_SPAN} ORDER BY seq`, page);
}

export function storedRange(database: Database): Promise<{ events: number; first: number; last: number }> {
  return database.one("SELECT count() AS events, min(seq) AS first, max(seq) AS last FROM holdpoint.chain");
}

/** Each batch's last row carries its checkpoint. This is the latest that has a true signature. */
export async function newestSeal(
  database: Database,
  keyring: Keyring,
): Promise<{ checkpoint: Checkpoint; signed: Signed<Checkpoint> } | undefined> {
  const rows = await database.select<{ seal: string }>(
    "SELECT seal FROM holdpoint.chain WHERE seal != '' AND isValidJSON(seal) ORDER BY seq DESC LIMIT 20",
  );
  for (const { seal } of rows) {
    const signed = JSON.parse(seal);
    const checkpoint = keyring.verify(checkpointStatement, signed);
    if (checkpoint) return { checkpoint, signed };
  }
  return undefined;
}
