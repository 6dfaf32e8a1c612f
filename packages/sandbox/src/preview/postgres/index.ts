// PostgreSQL: the preview is the transaction itself, rolled back. The run commits only if it changes the same rows.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { FieldDef } from "pg";
import { type Command, HIDDEN } from "#effects";
import { type ActionOf, changesElsewhere, HoldpointError, MAX_OUTPUT_BYTES } from "#protocol";
import type { Ran } from "../../job.ts";
import { countOf } from "../../measure/report.ts";
import { LoneCommand } from "../lone-command.ts";
import { type Database, OutOfScope, SHARED, type System, type Task, Unpreviewable } from "../system.ts";
import type { Row } from "./connection.ts";
import { Masks } from "./masking.ts";
import { databaseReached, type Psql, printed, readPsql } from "./psql.ts";
import { restore, type Written } from "./restore.ts";
import { inSession } from "./session.ts";
import { readScript, type Script, type Statement } from "./statements.ts";
import { LOCK_WAIT, write } from "./write.ts";

/** The action must name it even where there is only one, since the name is part of what was judged. */
function databaseNamed({ databases }: Task, name: string | undefined): Database {
  const found = databases.find((database) => database.name === name);
  if (found) return found;
  const known = databases.map((database) => database.name).join(", ") || "none";
  throw new HoldpointError("not_found", `It must name one of the policy's execution.databases, which are: ${known}.`);
}

const asJson = (fields: FieldDef[], rows: Row[]): string =>
  rows.map((row) => `${JSON.stringify(Object.fromEntries(fields.map(({ name }, at) => [name, row[at]])))}\n`).join("");

/** Rows are printed as lines of JSON, in the server's own spelling, or else as psql prints them. */
function runScript(task: Task, database: Database, script: Script, psql?: Psql): Promise<Ran | undefined> {
  const onlyReads = !task.effects.some(changesElsewhere);
  if (onlyReads && task.isPreview) throw new OutOfScope("It only reads.");
  return inSession(task, database, async ({ connection, connect, print }) => {
    const masks = new Masks(database.mask);
    const isMasked = await masks.forResults(connection);
    // What a write returns is shown only once it is committed. More than this would be cut off anyway.
    let [held, room, commands] = ["", 2 * MAX_OUTPUT_BYTES, new Set<string>()];
    const execute = async (statement: Statement): Promise<void> => {
      let result: { fields: FieldDef[]; rows: Row[] } | undefined;
      const tag = await connection.statement(statement.text, statement.values, (raw, fields) => {
        const hidden = fields.map((field) => isMasked(statement, field));
        const rows = raw.map((row) => row.map((value, at) => value && (hidden[at] ? HIDDEN : masks.inJson(value))));
        result ??= { fields, rows: [] };
        if (onlyReads && !psql) return print("stdout", asJson(fields, rows));
        if (room < 0) return;
        const text = asJson(fields, rows);
        room -= psql ? rows.join().length : text.length;
        if (psql) result.rows.push(...rows);
        else held += text;
      });
      commands = commands.add(tag.command);
      if (psql) held += printed(statement, tag, result, psql.style);
    };
    if (onlyReads) {
      await connection.run("BEGIN READ ONLY");
      for (const statement of script.statements) await execute(statement);
      print("stdout", held);
      return 0;
    }
    const rows = await write({ task, database, connection, connect, execute }, script, psql?.password);
    if (rows === undefined) return undefined;
    print("stdout", held);
    if (!psql) print("stderr", `${[...commands].join(", ")}: ${countOf(rows, "row")} changed\n`);
    return 0;
  });
}

function performSql(
  task: Task,
  { statement, parameters, dialect = "postgres", database }: ActionOf<"sql">,
): Promise<Ran | undefined> {
  if (dialect !== "postgres")
    throw new HoldpointError("invalid_request", "The executor runs SQL only on PostgreSQL. Send it without `execute`.");
  return runScript(task, databaseNamed(task, database), readScript(statement, parameters));
}

/** The real psql would count no rows and mask no column, so it is no way round either on a database that the policy names. */
function whatInstead(task: Task, error: Error): Error {
  const [database, calls] = [databaseReached(task), task.commands().filter(({ program }) => program === "psql")];
  const describes = ({ name, value = "" }: Command["flags"][number]): boolean =>
    !/^(?:-[cf]|--(?:command|file))$/.test(name) || /^\\[dl]\w*\+?(?: [\w.*"]+)?$/.test(value);
  const onlyDescribes = calls.every(
    ({ flags }) => flags.every(describes) && flags.some(({ name }) => /^(?:-[cl]|--(?:command|list))$/.test(name)),
  );
  if (database?.mask.length && !onlyDescribes)
    return new HoldpointError(
      "invalid_request",
      `${error.message} And psql itself may not run on ${database.name}, which has masked columns. Send plain SQL, in a psql call by itself or as a sql action.`,
    );
  return database && task.effects.some(changesElsewhere)
    ? new Unpreviewable(error.message)
    : new OutOfScope(error.message);
}

async function readCall(task: Task): Promise<{ command: LoneCommand; psql: Psql; script: Script }> {
  if (task.databases.length === 0) throw new OutOfScope("The policy names no database under execution.databases.");
  const command = new LoneCommand(
    task,
    (program) => program === "psql",
    ({ program }) => program === "psql",
  );
  const psql = await readPsql(task, command);
  let script: Script;
  try {
    script = readScript(psql.sql);
  } catch {
    throw new Unpreviewable(
      "It is not plain SQL for one transaction: it may hold psql's own commands or variables, COPY, or a ROLLBACK.",
    );
  }
  return { command, psql, script };
}

async function performPsql(task: Task): Promise<Ran | undefined> {
  const { command, psql, script } = await readCall(task).catch((error: unknown) => {
    throw error instanceof Unpreviewable ? whatInstead(task, error) : error;
  });
  const ran = await runScript({ ...task, onOutput: undefined }, psql.database, script, psql);
  if (!ran || ran.limit || task.signal.aborted) return ran;
  // The rest of the line gets the output, as it would have from psql.
  const { stdout, stderr, exitCode, truncated } = ran.result;
  writeFileSync(join(task.shared, "printed"), stdout, { flag: "wx" });
  writeFileSync(join(task.shared, "complaint"), stderr && `ERROR:  ${stderr}`, { flag: "wx" });
  const line = await command
    .run(`cat ${SHARED}/printed; cat ${SHARED}/complaint >&2; exit ${exitCode}`)
    .catch(() => ran);
  return { ...line, result: { ...line.result, ...(truncated && { truncated }) } };
}

function undo(task: Task, written: Written): Promise<Ran | undefined> {
  const named = databaseNamed(task, written.database);
  const database = { ...named, password: () => written.password ?? named.password() };
  return inSession(task, database, async ({ connection, connect, print }) => {
    const lockWait = LOCK_WAIT[task.isPreview ? "preview" : "run"];
    const rows = await restore(task, written, { connection, connect, lockWait, mask: database.mask });
    if (rows !== undefined) print("stderr", `${countOf(rows, "row")} put back\n`);
    return rows === undefined ? undefined : 0;
  });
}

export const postgres: System<Written> = {
  name: "postgres",
  owns: ({ program }) => program === "psql",
  perform: (task) => (task.action.kind === "sql" ? performSql(task, task.action) : performPsql(task)),
  undo,
};
