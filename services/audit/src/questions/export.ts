import { stringify } from "csv-stringify/sync";
import type { Chunks } from "#bus";
import { type AuditParams, HoldpointError } from "#protocol";
import type { Link, Row } from "../chain/row.ts";
import { pagesOf, rowsOf, type Span, storedRange } from "../chain/stored.ts";
import type { Database } from "../clickhouse/database.ts";
import { filtersOf } from "./conditions.ts";
import { asParquet } from "./parquet.ts";

const FLAT_COLUMNS: (keyof Row)[] = [
  "seq",
  "time",
  "recorded",
  "type",
  "agent",
  "proposal_id",
  "session",
  "trace_id",
  "id",
  "version",
  "data",
];

export async function spanOf(database: Database, where: string, params: Record<string, unknown>): Promise<Span> {
  const query = `SELECT greatest(min(seq), 1) - 1 AS after, max(seq) AS through FROM chain WHERE ${where}`;
  return database.one<Span>(query, params);
}

/** An export that goes on from an earlier one must leave no gap, nor take another record for the same. */
async function checkGoesOn(database: Database, after: number, start: Link): Promise<void> {
  const { last } = await storedRange(database);
  if (after > last) {
    const message = `The record ends at event ${last}, before ${after}. Check that it is the one that you exported.`;
    throw new HoldpointError("conflict", message);
  }
  if (after < start.seq) {
    const message = `Retention has dropped the events ${after + 1} to ${start.seq}. To go on without them, start after ${start.seq}.`;
    throw new HoldpointError("conflict", message);
  }
}

/** The period is that of recording, so an export is one unbroken stretch of the chain. */
export async function* exportEvents(database: Database, given: AuditParams<"export">, start: Link): Chunks {
  if (given.after) await checkGoesOn(database, given.after, start);
  const { where, params } = filtersOf(given);
  const span = await spanOf(database, where.replaceAll("time ", "recorded "), params);
  if (given.format === "parquet") yield* asParquet(rowsIn(database, span), FLAT_COLUMNS);
  else if (given.format === "csv") yield* asCsv(rowsIn(database, span));
  else yield* asJsonLines(database, span, start);
}

async function* rowsIn(database: Database, span: Span): AsyncGenerator<Row[]> {
  for await (const page of pagesOf(database, span)) yield [...(await rowsOf(database, page))];
}

async function* asCsv(pages: AsyncIterable<Row[]>): Chunks {
  const options = { columns: FLAT_COLUMNS, escape_formulas: true, record_delimiter: "windows" } as const;
  yield stringify([], { ...options, header: true, bom: true });
  for await (const rows of pages) yield stringify(rows, { ...options, quoted_string: true });
}

async function* asJsonLines(database: Database, span: Span, start: Link): Chunks {
  const [before] = await database.select<Link>("SELECT hash FROM chain WHERE seq = {after:UInt64}", span);
  let previous = before?.hash ?? start.hash;
  const toLine = ({ data, ...row }: Row): string => {
    const line = `${JSON.stringify({ ...row, previous }).slice(0, -1)},"data":${data}}\n`;
    previous = row.hash;
    return line;
  };
  for await (const rows of rowsIn(database, span)) yield rows.map(toLine).join("");
}
