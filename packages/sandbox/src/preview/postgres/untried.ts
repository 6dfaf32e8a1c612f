// Runs the statements that a preview does not try, and counts the rows that they change.
import type { Connection } from "./connection.ts";
import { mayChangeRows } from "./ddl.ts";
import type { TableChange } from "./rows.ts";
import { isQuery, type Statement } from "./statements.ts";
import { type Counts, countsSince, countsSoFar, NO_ROWS, tableFiles, tablesOf } from "./tables.ts";

/** Queries that follow each other are counted together. Any other statement may reset the server's counts. */
function grouped(statements: Statement[]): Statement[][] {
  const groups: Statement[][] = [];
  for (const statement of statements) {
    const last = groups.at(-1);
    if (last?.[0] && isQuery(last[0]) && isQuery(statement)) last.push(statement);
    else groups.push([statement]);
  }
  return groups;
}

export async function runUntried(
  connection: Connection,
  statements: Statement[],
  execute: (statement: Statement) => Promise<void>,
): Promise<TableChange[]> {
  const counts = new Map<string, Counts>();
  const add = (id: string, { inserted, updated, deleted }: Counts): void => {
    const old = counts.get(id) ?? NO_ROWS;
    counts.set(id, {
      inserted: old.inserted + inserted,
      updated: old.updated + updated,
      deleted: old.deleted + deleted,
    });
  };
  const counting = async (work: () => Promise<void>, mayTruncate: boolean): Promise<void> => {
    const [earlier, files] = [await countsSoFar(connection), mayTruncate ? await tableFiles(connection) : undefined];
    await work();
    for (const [id, more] of await countsSince(connection, earlier)) add(id, more);
    for (const [id, { file }] of files ? await tableFiles(connection) : []) {
      const old = files?.get(id);
      if (old && old.file !== file && old.rows > 0) add(id, { ...NO_ROWS, deleted: old.rows });
    }
  };
  for (const group of grouped(statements)) {
    await counting(async () => {
      for (const statement of group) await execute(statement);
    }, group.some(mayChangeRows));
  }
  if (statements.length > 0) await counting(() => connection.run("SET CONSTRAINTS ALL IMMEDIATE"), false);
  return (await tablesOf(connection, [...counts.keys()])).map((table) => ({
    table,
    counts: counts.get(table.id) ?? NO_ROWS,
  }));
}
