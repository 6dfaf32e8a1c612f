// An open transaction, and the rows that it has changed. A second connection shares its snapshot, and so still sees
// each row as it was. That needs no trigger, no lock and no privilege beyond reading the table.
import { hash } from "node:crypto";
import { HoldpointError } from "#protocol";
import { Uncertain } from "../system.ts";
import { type Connection, PLAIN_SPELLING, type Row, sqlStateOf } from "./connection.ts";
import { type Counts, columnList, countsSince, countsSoFar, type Table } from "./tables.ts";

/** One row's change. A row with a key that stays has both sides. */
export interface RowChange {
  before?: Row;
  after?: Row;
}

const START = `SELECT current_setting('track_counts')::boolean AS "isCounting", txid_current()::text AS id,
  pg_export_snapshot() AS snapshot, mxid_age('1') AS "multixacts"`;
/** Far more than can begin while one action runs. */
const RECENT_TRANSACTIONS = 10_000_000;

/** Stands for a set of rows, whatever their order. */
export class RowSum {
  #sum = 0n;

  add(row: unknown): void {
    this.#sum = BigInt.asUintN(128, this.#sum + BigInt(`0x${hash("sha256", JSON.stringify(row)).slice(0, 32)}`));
  }

  toString(): string {
    return this.#sum.toString(16);
  }
}

export class Transaction {
  readonly connection: Connection;
  readonly id: string;
  readonly #start: { snapshot: string; multixacts: number; counts: Map<string, Counts> };
  readonly #connect: () => Promise<Connection>;
  #past: Connection | undefined;

  private constructor(
    connection: Connection,
    connect: () => Promise<Connection>,
    id: string,
    start: { snapshot: string; multixacts: number; counts: Map<string, Counts> },
  ) {
    [this.connection, this.#connect, this.id, this.#start] = [connection, connect, id, start];
  }

  /** `opening` begins it, and takes any locks before its snapshot. */
  static async begin(
    connection: Connection,
    connect: () => Promise<Connection>,
    opening: string,
  ): Promise<Transaction> {
    await connection.run(opening);
    const [start] = await connection.rows<{ isCounting: boolean; id: string; snapshot: string; multixacts: number }>(
      START,
    );
    if (!start?.isCounting)
      throw new HoldpointError("conflict", "The server counts no rows, so nothing was run. Turn its track_counts on.");
    return new Transaction(connection, connect, start.id, { ...start, counts: await countsSoFar(connection) });
  }

  counts(): Promise<Map<string, Counts>> {
    return countsSince(this.connection, this.#start.counts);
  }

  /** Whatever `work` sets on the connection is put back. */
  async reading<Value>(work: () => Promise<Value>): Promise<Value> {
    await this.connection.run(`SAVEPOINT holdpoint; ${PLAIN_SPELLING}`);
    const value = await work();
    await this.connection.run("ROLLBACK TO holdpoint; RELEASE holdpoint");
    return value;
  }

  /** What has become of a table's rows, net. With `isEmptied` every row counts as gone. Call it within `reading`. */
  async *changes(table: Table, { inserted, updated, deleted }: Counts, isEmptied = false): AsyncGenerator<RowChange[]> {
    const past = await this.#openPast();
    const [hasOld, hasNew] = [isEmptied || updated + deleted > 0, !isEmptied && inserted + updated > 0];
    const names = table.columns.map(({ name }) => name);
    const isPaired = hasOld && hasNew;
    const key = isPaired ? `md5(ROW(${columnList(table.key.length > 0 ? table.key : names)})::text) COLLATE "C"` : "''";
    const query = (where: string): string =>
      `SELECT ${["ctid", key, columnList(names)].filter(Boolean).join(", ")} FROM ONLY ${table.quotedName} WHERE ${where}${isPaired ? " ORDER BY 2" : ""}`;
    // Each filter only narrows the search. A row has changed if one side sees it and the other does not.
    const own = `age('${BigInt(this.id) % 2n ** 32n}'::xid)`;
    const isRecent = (column: string): string =>
      `age(${column}) BETWEEN (SELECT ${own} - ${RECENT_TRANSACTIONS}) AND (SELECT ${own})`;
    const isShared = `mxid_age(xmax) BETWEEN 0 AND (SELECT mxid_age('1')::bigint - ${this.#start.multixacts})`;
    const olds = isEmptied
      ? past.batches(query("true"))
      : unseenBy(this.connection, table, past.batches(query(`xmax <> '0' AND (${isRecent("xmax")} OR ${isShared})`)));
    const news = unseenBy(past, table, this.connection.batches(query(isRecent("xmin"))));
    if (isPaired) return yield* paired(olds, news);
    if (hasOld) for await (const rows of olds) yield rows.map((row) => ({ before: row.slice(2) }));
    if (hasNew) for await (const rows of news) yield rows.map((row) => ({ after: row.slice(2) }));
  }

  /** Ends the look at the past, whose locks would hold up a change to the schema. */
  async closePast(): Promise<void> {
    await this.#past?.close();
    this.#past = undefined;
  }

  async commit(): Promise<void> {
    await this.connection.run("COMMIT").catch((cause: unknown) => {
      const isRefused = /^(?!08|57P)/.test(sqlStateOf(cause) ?? "08");
      throw isRefused ? cause : new Uncertain("The connection was lost while it was being committed.", { cause });
    });
  }

  async #openPast(): Promise<Connection> {
    if (this.#past) return this.#past;
    this.#past = await this.#connect();
    await this.#past.run(
      `BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET TRANSACTION SNAPSHOT '${this.#start.snapshot}'; SET LOCAL lock_timeout = '1s'; ${PLAIN_SPELLING}`,
    );
    return this.#past;
  }
}

async function* unseenBy(
  other: Connection,
  { quotedName }: Table,
  batches: AsyncIterable<Row[]>,
): AsyncGenerator<Row[]> {
  for await (const rows of batches) {
    const places = rows.map(([place]) => place);
    // Without this, a long list makes the server read the whole table for each batch.
    await other.run("SET LOCAL enable_seqscan = off");
    const found = await other.rows<{ ctid: string }>(
      `SELECT ctid::text FROM ONLY ${quotedName} WHERE ctid = ANY($1::tid[])`,
      places,
    );
    const seen = new Set<string | null | undefined>(found.map(({ ctid }) => ctid));
    const unseen = rows.filter(([place]) => !seen.has(place));
    if (unseen.length > 0) yield unseen;
  }
}

/** Both sides come in the order of their keys. */
async function* paired(olds: AsyncIterator<Row[]>, news: AsyncIterator<Row[]>): AsyncGenerator<RowChange[]> {
  const sides = [olds, news].map((batches) => ({ batches, rows: [] as Row[], at: 0, isDone: false }));
  for (;;) {
    for (const side of sides.filter(({ rows, at, isDone }) => at === rows.length && !isDone)) {
      const { done = false, value = [] } = await side.batches.next();
      Object.assign(side, { rows: value, at: 0, isDone: done });
    }
    const [old, fresh] = sides;
    if (!old || !fresh || (old.isDone && fresh.isDone)) return;
    const changes: RowChange[] = [];
    while (sides.every(({ rows, at, isDone }) => isDone || at < rows.length)) {
      const [first, second] = [old.rows[old.at]?.[1] ?? "~", fresh.rows[fresh.at]?.[1] ?? "~"];
      changes.push({
        before: first <= second ? old.rows[old.at++]?.slice(2) : undefined,
        after: second <= first ? fresh.rows[fresh.at++]?.slice(2) : undefined,
      });
    }
    yield changes;
  }
}
