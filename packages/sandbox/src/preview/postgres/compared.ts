// Which new values must be the same when a write is made as when it was previewed. Generated ones cannot be.
import { at, listAt, type SqlNode, textAt, walk } from "#effects";
import type { Statement } from "./statements.ts";
import type { Column, Table } from "./tables.ts";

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
  if (varies([sources, node.withClause])) return [];
  const columns = named.length > 0 ? named : table.columns.map(({ name }) => name);
  const isGiven = (name: string): boolean =>
    named.length > 0 || !table.columns.find((column) => column.name === name)?.isGenerated;
  // A star stands for an unknown number of columns.
  if (selected.some((target) => listAt(target, "val", "ColumnRef", "fields").some((field) => at(field, "A_Star"))))
    return varies(selected) ? [] : columns.filter(isGiven);
  return columns.filter((_name, position) => rows.every((row) => position < row.length && !varies(row[position])));
}

const varyingIn = (node: unknown): string[] =>
  targetsIn(node, "targetList").flatMap(({ name, val }) => (varies(val) ? String(name) : []));

function steadyInMerge(node: SqlNode, { columns }: Table): string[] {
  const clauses = listAt(node, "mergeWhenClauses").map((clause) => at(clause, "MergeWhenClause"));
  const namesIn = (clause: unknown): string[] => targetsIn(clause, "targetList").map(({ name }) => String(name));
  const varying = clauses.flatMap((clause) => [
    ...varyingIn(clause),
    ...namesIn(clause).filter((_name, position) => varies(listAt(clause, "values")[position])),
  ]);
  const isGiven = (name: string): boolean =>
    clauses.some((clause) => namesIn(clause).includes(name)) && !varying.includes(name);
  return varies(node.sourceRelation)
    ? []
    : columns.flatMap(({ name, isGenerated }) => (isGiven(name) && !isGenerated ? name : []));
}

function steadyIn(kind: string, node: SqlNode, table: Table): string[] {
  if (varies([node.fromClause, node.withClause])) return [];
  if (kind === "MergeStmt") return steadyInMerge(node, table);
  const given =
    kind === "InsertStmt" ? steadyInInsert(node, table) : targetsIn(node, "targetList").map(({ name }) => String(name));
  const varying = varyingIn(node.onConflictClause ?? node);
  return given.filter((name) => !varying.includes(name));
}

/** The positions of the columns that the statements themselves fill, from values that do not vary. */
export function comparedColumns(statements: Statement[], table: Table): number[] {
  const lists: string[][] = [];
  /** Tables that may hold a value which an earlier statement generated. */
  const tainted = new Set<string | undefined>();
  for (const { type, node } of statements) {
    const writes: [string, SqlNode][] = [];
    const read: (string | undefined)[] = [];
    walk({ [type]: node }, (inner, fields) => {
      if (/^(?:Insert|Update|Merge)Stmt$/.test(inner)) writes.push([inner, fields]);
      if (/^(?:RangeVar|UpdateStmt|MergeStmt)$/.test(inner)) read.push(textAt(fields.relation ?? fields, "relname"));
      return true;
    });
    const mayCopy = writes.length > 1 || read.some((name) => tainted.has(name));
    for (const [kind, write] of writes) {
      const [schema, name] = [textAt(write, "relation", "schemaname"), textAt(write, "relation", "relname")];
      if (table.names.includes([schema, name].filter(Boolean).join(".")))
        lists.push(mayCopy ? [] : steadyIn(kind, write, table));
      if (mayCopy || kind !== "UpdateStmt" || varies(write.targetList)) tainted.add(name);
    }
  }
  // A trigger may put the time in place of what it is given.
  const isStamped = ({ type }: Column): boolean => table.triggers.length > 0 && type.startsWith("timestamp");
  return table.columns.flatMap((column, position) =>
    lists.length > 0 && lists.every((list) => list.includes(column.name)) && !isStamped(column) ? position : [],
  );
}
