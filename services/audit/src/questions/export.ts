import { stringify } from "csv-stringify/sync";
import type { Chunks } from "#bus";
import type { AuditParams } from "#protocol";
import type { Link, Row } from "../chain/row.ts";
import { IN_SPAN, pagesOf, rowsOf, type Span } from "../chain/stored.ts";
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

async function spanOf(database: Database, where: string, params: Record<string, unknown>): Promise<Span> {
  const query = `SELECT greatest(min(seq), 1) - 1 AS after, max(seq) AS through FROM chain WHERE ${where}`;
  return database.one<Span>(query, params);
}

/** The period is that of recording, so an export is one unbroken stretch of the chain. */
export async function* exportEvents(database: Database, given: AuditParams<"export">, start: Link): Chunks {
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

/** A proposal and its first decision are stored together, so they are neighbours in the chain. */
export async function* history(database: Database, given: AuditParams<"history">): Chunks {
  const { where, params } = filtersOf(given);
  for await (const page of pagesOf(database, await spanOf(database, `type = 'proposed' AND ${where}`, params))) {
    const proposed = `FROM chain WHERE type = 'proposed' AND ${IN_SPAN} AND ${where}`;
    const rows = await database.select<Record<string, string>>(
      `SELECT p.agent AS agent, p.proposal_id AS id, d.time AS time, p.data AS proposed, d.data AS decided, a.answer AS answer
      FROM (SELECT seq, agent, proposal_id, data ${proposed}) AS p
      ASOF JOIN (SELECT seq, agent, proposal_id, time, data FROM chain
        WHERE type = 'decided' AND NOT again AND seq > {after:UInt64} AND seq <= {through:UInt64} + 100) AS d
        ON p.agent = d.agent AND p.proposal_id = d.proposal_id AND p.seq < d.seq
      LEFT JOIN (SELECT agent, proposal_id,
          multiIf(countIf(choice IN ('reject', 'modify')) > 0, 'refused', countIf(actor = 'votes') > 0, 'approved', '') AS answer
        FROM chain WHERE type IN ('voted', 'approved') AND seq > {after:UInt64} AND proposal_id IN (SELECT proposal_id ${proposed})
        GROUP BY agent, proposal_id) AS a ON p.agent = a.agent AND p.proposal_id = a.proposal_id
      ORDER BY p.seq`,
      { ...params, ...page },
    );
    const toLine = ({ proposed, decided, ...rest }: Record<string, string>): string =>
      `${JSON.stringify(rest).slice(0, -1)},"proposed":${proposed},"decided":${decided}}\n`;
    yield rows.map(toLine).join("");
  }
}
