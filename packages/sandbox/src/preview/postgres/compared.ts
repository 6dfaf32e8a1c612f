// Which new values must be the same when a write is made as when it was previewed. Generated ones cannot be.
import { at, listAt, type SqlNode, textAt, walk } from "#effects";
import type { Statement } from "./statements.ts";
import type { Table } from "./tables.ts";

const VARIES =
  /^(?:now|age|timeofday|\w+_timestamp|(?:next|curr|last)val|random\w*|gen_\w+|uuid\w*|txid_\w+|pg_\w+|pgp_\w+)$/;

function varies(tree: unknown): boolean {
  let found = false;
  walk([tree ?? {}], (type, node) => {
    const called = textAt(listAt(node, "funcname").at(-1), "String", "sval") ?? "";
    const isClockWord =
      type === "A_Const" && /^(?:now|today|tomorrow|yesterday)$/i.test(textAt(node, "sval", "sval") ?? "");
    found ||= type === "SQLValueFunction" || type === "SetToDefault" || VARIES.test(called) || isClockWord;
    return !found;
  });
  return found;
}

const targetsIn = (node: unknown, field: string): SqlNode[] =>
  listAt(node, field).map((each) => at(each, "ResTarget") as SqlNode);

function steadyInInsert(node: SqlNode, table: Table): string[] {
  const select = at(node, "selectStmt", "SelectStmt");
  const [named, selected] = [targetsIn(node, "cols").map(({ name }) => String(name)), targetsIn(select, "targetList")];
  const rows = [
    ...listAt(select, "valuesLists").map((row) => listAt(row, "List", "items")),
    ...(selected.length > 0 ? [selected] : []),
  ];
  const sources = ["fromClause", "withClause", "larg", "rarg"].map((field) => at(select, field));
  if (rows.length === 0 && !at(select, "larg")) return [];
  if (varies([sources, node.withClause, node.onConflictClause])) return [];
  const columns = named.length > 0 ? named : table.columns.map(({ name }) => name);
  const isGiven = (name: string): boolean =>
    named.length > 0 || !table.columns.find((column) => column.name === name)?.isGenerated;
  // A star stands for an unknown number of columns.
  if (selected.some((target) => listAt(target, "val", "ColumnRef", "fields").some((field) => at(field, "A_Star"))))
    return varies(selected) ? [] : columns.filter(isGiven);
  return columns.filter((_name, position) => rows.every((row) => position < row.length && !varies(row[position])));
}

function steadyInUpdate(node: SqlNode): string[] {
  if (varies([node.fromClause, node.withClause])) return [];
  return targetsIn(node, "targetList").flatMap(({ name, val }) => (varies(val) ? [] : String(name)));
}

/** The positions of the columns that the statements themselves fill, from values that do not vary. */
export function comparedColumns(statements: Statement[], table: Table): number[] {
  const lists: string[][] = [];
  let hasGenerated = false;
  for (const { type, node } of statements) {
    const writes: [string, SqlNode][] = [];
    walk({ [type]: node }, (inner, fields) => {
      if (/^(?:Insert|Update|Merge)Stmt$/.test(inner)) writes.push([inner, fields]);
      return true;
    });
    for (const [kind, write] of writes) {
      const name = [textAt(write, "relation", "schemaname"), textAt(write, "relation", "relname")]
        .filter(Boolean)
        .join(".");
      // Another write may have generated what this one copies.
      const mayCopy = hasGenerated || writes.length > 1 || kind === "MergeStmt";
      if (table.names.includes(name))
        lists.push(mayCopy ? [] : kind === "InsertStmt" ? steadyInInsert(write, table) : steadyInUpdate(write));
    }
    hasGenerated ||= writes.some(([kind, write]) => kind !== "UpdateStmt" || varies(write.targetList));
  }
  return table.columns.flatMap(({ name }, position) =>
    lists.length > 0 && lists.every((list) => list.includes(name)) ? position : [],
  );
}
