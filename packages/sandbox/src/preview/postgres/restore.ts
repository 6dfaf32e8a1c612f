// Puts saved rows back, and commits only if that turned out to be exactly the reverse of the write.
import { HoldpointError } from "#protocol";
import { countOf } from "../../measure/report.ts";
import { NothingToUndo, type Task } from "../system.ts";
import { type Connection, PLAIN_SPELLING, quoted } from "./connection.ts";
import { Masks } from "./masking.ts";
import { foundIn, sumOf } from "./report.ts";
import { readChanges, type TableChange } from "./rows.ts";
import { columnList, NO_ROWS, nameOf, type Table, tablesOf } from "./tables.ts";
import { Transaction } from "./transaction.ts";

const BATCH_CHARACTERS = 2 * 2 ** 20;

export interface Written {
  database: string;
  /** One that the command brought itself. */
  password?: string;
  transaction: string;
  changes: TableChange[];
  /** It set its tables' sequences back to their start. */
  restarts: boolean;
}

const refusal = (why: string): HoldpointError => new HoldpointError("conflict", why);

export function inverted({ table, counts, read }: TableChange): TableChange {
  const samples = read?.samples.map(({ before, after }) => ({ before: after, after: before })) ?? [];
  return {
    table,
    counts: { inserted: counts.deleted, updated: counts.updated, deleted: counts.inserted },
    read: read && { ...read, samples, removed: read.added, added: read.removed },
  };
}

/** The SQL for one table. `saved` is a temporary table of its rows, each with `is_new` and the columns c0, c1 and so on. */
function sqlFor(
  { quotedName: name, columns, key }: Table,
  saved: string,
): Record<"check" | "remove" | "change" | "add", string | undefined> {
  const own = (column: string, of: string): string => `${of}.c${columns.findIndex((each) => each.name === column)}`;
  const all = columns.map((column) => column.name);
  const textIn = {
    table: `ROW(${columnList(all, "t.")})::text`,
    saved: `ROW(${all.map((column) => own(column, "s"))})::text`,
  };
  const written = columns.filter(({ isComputed }) => !isComputed).map((column) => column.name);
  const insert = `INSERT INTO ${name} (${columnList(written)}) OVERRIDING SYSTEM VALUE SELECT ${written.map((column) => own(column, "s"))} FROM ${saved} s WHERE NOT is_new`;
  if (key.length === 0) {
    const fresh = `SELECT ${textIn.saved} AS row_text FROM ${saved} s WHERE is_new`;
    return {
      check: `SELECT count(*) FROM (${fresh} EXCEPT ALL SELECT ${textIn.table} FROM ONLY ${name} t) AS missing`,
      remove: `DELETE FROM ONLY ${name} WHERE ctid = ANY(ARRAY(
        SELECT place FROM (SELECT t.ctid AS place, ${textIn.table} AS row_text, row_number() OVER (PARTITION BY ${textIn.table}) AS nth FROM ONLY ${name} t) AS live
        JOIN (SELECT row_text, count(*) AS copies FROM (${fresh}) AS fresh GROUP BY 1) AS wanted USING (row_text) WHERE nth <= copies))`,
      change: undefined,
      add: insert,
    };
  }
  const isSameKey = key.map((column) => `t.${quoted(column)} = ${own(column, "s")}`).join(" AND ");
  const hasNoOtherSide = `NOT EXISTS (SELECT FROM ${saved} o WHERE o.is_new <> s.is_new AND ${key.map((column) => `${own(column, "o")} = ${own(column, "s")}`).join(" AND ")})`;
  const settable = columns
    .filter((column) => !column.isComputed && !column.isIdentity)
    .map((column) => `${quoted(column.name)} = ${own(column.name, "s")}`);
  return {
    check: `SELECT (SELECT count(*) FROM ${saved} s WHERE is_new AND NOT EXISTS (SELECT FROM ONLY ${name} t WHERE ${isSameKey} AND ${textIn.table} = ${textIn.saved}))
      + (SELECT count(*) FROM ${saved} s JOIN ONLY ${name} t ON ${isSameKey} WHERE NOT is_new AND ${hasNoOtherSide})`,
    remove: `DELETE FROM ONLY ${name} t USING ${saved} s WHERE is_new AND ${isSameKey} AND ${hasNoOtherSide}`,
    change:
      settable.length > 0
        ? `UPDATE ONLY ${name} t SET ${settable} FROM ${saved} s WHERE NOT s.is_new AND ${isSameKey} AND ${textIn.table} <> ${textIn.saved}`
        : undefined,
    add: `${insert} AND ${hasNoOtherSide}`,
  };
}

async function load(
  connection: Connection,
  { columns }: Table,
  saved: string,
  lines: AsyncIterable<string>,
): Promise<void> {
  await connection.run(
    `CREATE TEMPORARY TABLE ${saved} (${["is_new boolean", ...columns.map(({ type }, at) => `c${at} ${type}`)]}) ON COMMIT DROP`,
  );
  const fields = ["(r ->> 0)::boolean", ...columns.map(({ type }, at) => `(r -> 1 ->> ${at})::${type}`)];
  let batch = "";
  const send = async (): Promise<void> => {
    await connection.rows(
      `INSERT INTO ${saved} SELECT ${fields} FROM jsonb_array_elements($1) AS r`,
      `[${batch.slice(1)}]`,
    );
    batch = "";
  };
  for await (const line of lines) {
    batch += `,${line}`;
    if (batch.length > BATCH_CHARACTERS) await send();
  }
  await send();
  await connection.run(`ANALYZE ${saved}`);
}

/** What the triggers did the first time is among the saved rows, so they must not fire again. */
async function setTriggers(connection: Connection, tables: Table[], isOn: boolean): Promise<void> {
  for (const { quotedName, triggers } of tables)
    for (const { name, mode } of triggers)
      await connection.run(
        `ALTER TABLE ONLY ${quotedName} ${isOn ? `ENABLE${mode === "A" ? " ALWAYS" : ""}` : "DISABLE"} TRIGGER ${quoted(name)}`,
      );
}

/** As one statement, so that foreign keys are checked once all the rows are back. Its parts run in this order. */
function together(steps: (string | undefined)[]): string {
  const given = steps.filter(Boolean);
  const parts = given.map((step, at) => `step${at} AS (${step} RETURNING 1)`);
  return given.length > 0
    ? `WITH ${parts} SELECT ${given.map((_step, at) => `(SELECT count(*) FROM step${at})`).join(" + ")}`
    : "";
}

/** So that the next insert does not get the id of a row that is back. */
async function catchUpSequences(connection: Connection, { quotedName, columns }: Table): Promise<void> {
  for (const { name } of columns.filter(({ isGenerated, type }) => isGenerated && /^(?:small|big)?int/.test(type)))
    await connection.rows(
      `SELECT setval(own, greatest(most, pg_sequence_last_value(own)))
      FROM (SELECT pg_get_serial_sequence($1, $2)::regclass AS own, max(${quoted(name)}) AS most FROM ${quotedName}) AS found WHERE most > 0`,
      ...[quotedName, name],
    );
}

async function verify(transaction: Transaction, wanted: TableChange[]): Promise<void> {
  const counts = await transaction.counts();
  const expected = new Map(wanted.map(({ table, read }) => [table.id, `${read?.removed} ${read?.added}`]));
  await transaction.reading(async () => {
    for (const table of await tablesOf(transaction.connection, [...counts.keys(), ...expected.keys()])) {
      const server = counts.get(table.id) ?? NO_ROWS;
      const { read } = await readChanges(table, server, transaction.changes(table, server));
      if (`${read?.removed} ${read?.added}` !== (expected.get(table.id) ?? "0 0"))
        throw refusal(
          `It would also change other rows of ${nameOf(table)}, such as ones that have come to refer to its own. Nothing was changed.`,
        );
    }
  });
  await transaction.closePast();
}

/** The number of rows that were put back, or nothing if that may not be done. */
export async function restore(
  task: Task,
  written: Written,
  {
    connection,
    connect,
    mask,
    lockWait,
  }: { connection: Connection; connect(): Promise<Connection>; mask: string[]; lockWait: string },
): Promise<number | undefined> {
  const transaction = await Transaction.begin(
    connection,
    connect,
    `BEGIN ISOLATION LEVEL REPEATABLE READ; ${lockWait}; ${PLAIN_SPELLING}`,
  );
  try {
    const status = await connection.value<string | null>("SELECT txid_status($1)", written.transaction);
    if (status === "in progress") throw refusal("Its transaction has not ended yet. Try again shortly.");
    if (status === "aborted") throw new NothingToUndo("Its transaction was never committed");
    const steps = [];
    for (const [at, change] of written.changes.entries()) {
      const [table] = await tablesOf(connection, [change.table.id]);
      const shapeOf = (each?: Table): string =>
        JSON.stringify([each?.quotedName, each?.columns.map(({ name }) => name), each?.key]);
      if (!table || shapeOf(table) !== shapeOf(change.table))
        throw refusal(`${nameOf(change.table)} has been altered or dropped since.`);
      await load(connection, table, `holdpoint_${at}`, task.saves.lines(change.read?.saved ?? []));
      const sql = sqlFor(table, `pg_temp.holdpoint_${at}`);
      const moved = Number(await connection.value(sql.check ?? ""));
      if (moved > 0)
        throw refusal(
          `${countOf(moved, "row")} of ${nameOf(table)} changed since. Undo the later actions first, or take those changes back.`,
        );
      steps.push({ table, may: table.may, ...sql });
    }
    const back = written.changes.map(inverted);
    const found = foundIn({ database: written.database, changes: back }, task.effects, new Masks(mask));
    if (task.isPreview) await connection.run("ROLLBACK");
    if (!(await task.decide({ ...found, identity: written.transaction, undo: "whole" }))) return undefined;

    const tables = steps.map(({ table }) => table);
    await setTriggers(connection, tables, false);
    const changes = steps.map(({ may, change }) => (may.update ? change : undefined));
    await connection.run(
      together([
        ...steps.map(({ may, remove }) => (may.delete ? remove : undefined)),
        ...changes,
        ...steps.map(({ may, add }) => (may.insert ? add : undefined)),
      ]),
    );
    // A key that is put back cascades into rows that were put back already.
    if (sumOf(back, "updated") > 0) await connection.run(together(changes));
    await connection.run("SET CONSTRAINTS ALL IMMEDIATE");
    await verify(transaction, back);
    await setTriggers(connection, tables, true);
    for (const table of written.restarts ? tables : []) await catchUpSequences(connection, table);
    await transaction.commit();
    return sumOf(back, "inserted", "updated", "deleted");
  } finally {
    await transaction.closePast();
  }
}
