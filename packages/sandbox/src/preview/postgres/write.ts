// Runs a script in one transaction, as far as it takes to know what it changes, and commits only on a yes.
import { changesElsewhere, type Effect, HoldpointError } from "#protocol";
import { type Database, type Found, type Task, type UndoData, Unpreviewable } from "../system.ts";
import { comparedColumns } from "./compared.ts";
import type { Connection } from "./connection.ts";
import { mayChangeRows } from "./ddl.ts";
import { Masks } from "./masking.ts";
import { emptiedBy, inspect, lockedBy, NOT_TRIED } from "./migration.ts";
import { effectOutside } from "./outside.ts";
import { asDeletion, barToUndo, foundIn, rowEffects, sumOf } from "./report.ts";
import { inverted, type Written } from "./restore.ts";
import { type Keeping, readChanges, type TableChange } from "./rows.ts";
import { isQuery, type Script, type Statement } from "./statements.ts";
import { canBeRead, NO_ROWS, rowsOf, type Table, tablesOf } from "./tables.ts";
import { Transaction } from "./transaction.ts";
import { runUntried } from "./untried.ts";

export const LOCK_WAIT = { preview: "SET LOCAL lock_timeout = '1s'", run: "SET LOCAL lock_timeout = '30s'" };
const HOLDS_TABLE = `SELECT count(*) > 0 FROM pg_catalog.pg_locks JOIN pg_catalog.pg_class c ON c.oid = relation
  WHERE pid = pg_backend_pid() AND mode = 'AccessExclusiveLock' AND relpersistence <> 't' AND locktype = 'relation'`;

export interface Session {
  task: Task;
  database: Database;
  connection: Connection;
  connect(): Promise<Connection>;
  execute(statement: Statement): Promise<void>;
}

/** A script, divided where the first statement comes that a preview must not run. */
interface Divided {
  tried: Statement[];
  rest: Statement[];
  /** Why the first of the rest is not tried, where it is not plain from its kind. */
  why?: string;
  /** What the statements' own text says, which for a file is news. */
  effects: Effect[];
}

async function divide({ task, connection }: Session, { statements }: Script): Promise<Divided> {
  const read = statements.map(({ text }) => task.classify({ kind: "sql", statement: text, dialect: "postgres" }));
  const effects = read.flat().filter(changesElsewhere);
  const seen = new Set<string>();
  for (const [at, statement] of statements.entries()) {
    const unknown = read[at]?.find(
      ({ kind }) => /^(?:database\.admin|shell\.opaque)$/.test(kind) || (task.isPreview && kind.startsWith("secret.")),
    );
    const why = unknown
      ? `It ${unknown.why}.`
      : isQuery(statement)
        ? await effectOutside(connection, statement.text, seen)
        : undefined;
    if (why || !isQuery(statement)) return { tried: statements.slice(0, at), rest: statements.slice(at), why, effects };
  }
  return { tried: statements, rest: [], effects };
}

/** The rows that the tried statements have changed, and those of the tables that are about to be emptied. */
async function readRows(
  transaction: Transaction,
  { tried }: Divided,
  emptied: Table[],
  keeping: Keeping,
): Promise<TableChange[]> {
  const { connection } = transaction;
  const counts = await transaction.counts();
  const isEmptied = (table: Table): boolean => emptied.some(({ id }) => id === table.id);
  const changes: TableChange[] = [];
  await transaction.reading(async () => {
    for (const table of await tablesOf(connection, [...counts.keys(), ...emptied.map(({ id }) => id)])) {
      const server = isEmptied(table) ? { ...NO_ROWS, deleted: Infinity } : (counts.get(table.id) ?? NO_ROWS);
      if (canBeRead(table)) {
        const rows = transaction.changes(table, server, isEmptied(table));
        changes.push(await readChanges(table, server, rows, { compared: comparedColumns(tried, table), keeping }));
      } else
        changes.push(
          isEmptied(table) ? asDeletion({ table, rows: await rowsOf(connection, table) }) : { table, counts: server },
        );
    }
  });
  await transaction.closePast();
  return changes.filter((change) => sumOf([change], "inserted", "updated", "deleted") > 0);
}

/** The number of rows that were committed, or nothing if the change may not be made. */
export async function write(
  session: Session,
  script: Script,
  sealed: Written["password"],
): Promise<number | undefined> {
  const { task, database, connection, connect, execute } = session;
  const divided = await divide(session, script);
  const { tried, rest, why } = divided;
  const changesAny = (statement: Statement): boolean => !/^(?:Variable|ConstraintsSet)/.test(statement.type);
  if (task.isPreview && !tried.some(changesAny) && rest.length > 0 && rest.filter(changesAny).every(mayChangeRows))
    throw new Unpreviewable(`${why ?? "Only running it shows what it does."} Its rows are counted before it commits.`);

  // Locked first, so that nothing is added between counting a table's rows and dropping them.
  const locked = task.isPreview ? [] : await lockedBy(connection, rest);
  const onlyEmpties = rest.every(({ type }) => type === "TruncateStmt");
  const level = script.isSerializable
    ? "SERIALIZABLE"
    : onlyEmpties || tried.some(changesAny)
      ? "REPEATABLE READ"
      : "READ COMMITTED";
  const lockWait = LOCK_WAIT[task.isPreview ? "preview" : "run"];
  const locking = locked.length > 0 ? `; LOCK TABLE ${locked.join(", ")} IN EXCLUSIVE MODE` : "";
  const transaction = await Transaction.begin(
    connection,
    connect,
    `BEGIN ISOLATION LEVEL ${level}; ${lockWait}${locking}`,
  );
  try {
    for (const statement of tried) {
      await execute(statement);
      if (task.isPreview && statement.type === "VariableSetStmt") await connection.run(lockWait);
    }
    if (rest.length === 0) await connection.run("SET CONSTRAINTS ALL IMMEDIATE");
    if (await connection.value(HOLDS_TABLE))
      throw new HoldpointError(
        "invalid_request",
        "A trigger of it truncates or alters a table, which cannot be measured, so it was rolled back. Run it in a DO block.",
      );
    const emptied: Table[] = [];
    for (const statement of rest) emptied.push(...(await emptiedBy(connection, statement)));

    const keeping: Keeping = { room: task.undoBytes };
    let changes: TableChange[] = [];
    const isUndoable = (): boolean => onlyEmpties && keeping.room >= 0 && !changes.some(barToUndo);
    const restarts = rest.some(({ node }) => node.restart_seqs);
    const look = async (): Promise<UndoData<Written> | undefined> => {
      changes = await readRows(transaction, divided, emptied, keeping);
      if (changes.length === 0 || !isUndoable()) return undefined;
      const data = { database: database.name, password: sealed, transaction: transaction.id, changes, restarts };
      return { effects: rowEffects(changes.map(inverted), task.effects), data };
    };
    if (task.isPreview || !onlyEmpties) await look();
    else
      await task.saves.forUndo((newBlob) => {
        keeping.newBlob = newBlob;
        return look();
      });

    const inspected = await inspect(connection, rest);
    const isAlone = rest.some(({ standsAlone }) => standsAlone);
    const unseen = task.isPreview || isAlone ? [] : await runUntried(connection, rest, execute);
    if (unseen.length > 0) task.saves.dropHeld();
    const writing = task.isPreview ? rest.filter(mayChangeRows).length : 0;
    const untried = {
      writing,
      defining: rest.filter((each) => !mayChangeRows(each) && changesAny(each) && each.type !== "TruncateStmt").length,
    };
    const measured = foundIn(
      { database: database.name, changes: [...changes, ...unseen], inspected, untried },
      task.effects,
      new Masks(database.mask),
    );
    const unseenRows = sumOf(unseen, "inserted", "updated", "deleted");
    const undo = isUndoable() && unseen.length === 0 ? "whole" : "never";
    const shown = {
      undo,
      rows: changes.map(({ table, counts, read }) => [table.quotedName, counts, read?.identity]),
      schema: inspected.items.map(({ path, note, diff }) => [path, note?.startsWith("about") ? "" : note, diff]),
    };
    // Whoever approved statements that were not tried has approved a few rows. More need an approval of their own.
    const isAsApproved = unseen.length === 0 || (unseenRows <= database.maxRows && task.isApproved?.(shown));
    const found: Found = {
      ...measured,
      // They have been run by now, and their rows are listed.
      items: measured.items.map((item) =>
        unseen.length > 0 && item.note === NOT_TRIED ? { ...item, note: undefined } : item,
      ),
      effects: [...measured.effects, ...newsIn(divided.effects, task.effects)],
      maxRows: database.maxRows,
      undo,
      identity: isAsApproved
        ? shown
        : { ...shown, unseen: unseen.map(({ table, counts }) => [table.quotedName, counts]) },
    };
    if (task.isPreview || isAlone) await connection.run("ROLLBACK");
    if (!(await task.decide(found))) return undefined;
    if (isAlone) for (const statement of rest) await execute(statement);
    else await transaction.commit();
    return sumOf([...changes, ...unseen], "inserted", "updated", "deleted");
  } finally {
    await transaction.closePast();
  }
}

/** What the statements of a file do to the schema, where the command's text did not say. */
function newsIn(own: Effect[], predicted: Effect[]): Effect[] {
  const [template] = predicted.filter(changesElsewhere);
  return own
    .filter(({ kind }) => kind === "database.schema" && !predicted.some((each) => each.kind === kind))
    .map(({ kind, target, why, risk }) => ({ ...template, scope: "remote", network: true, kind, target, why, risk }));
}
