// What a statement that is not tried would do, read from its tree and the catalogue. Nothing here takes more than the
// lock that a SELECT does.
import { at, listAt } from "#effects";
import { type ChangedItem, clip, HoldpointError } from "#protocol";
import { countOf } from "../../measure/report.ts";
import { marked } from "../report.ts";
import { type Connection, quoted } from "./connection.ts";
import { alterationsOf, LOCKS, lockOf, mayChangeRows, relationName, subjectsOf } from "./ddl.ts";
import type { Statement } from "./statements.ts";
import { canBeRead, rowsOf, type Table, tablesOf } from "./tables.ts";

export const NOT_TRIED = "not tried, so the rows that it changes are not shown";

export interface Inspected {
  items: ChangedItem[];
  /** For the summary, such as "drops the column note of orders, with 12 values". */
  losses: string[];
  /** Tables that go, with their rows. */
  dropped: { table: Table; rows: number }[];
  /** The name in the catalogue of each table and column that an earlier statement renames. */
  formerly: Map<string, string[]>;
}

const spelt = (parts: string[]): string => parts.map(quoted).join(".");

const idOf = (connection: Connection, parts: string[], lookUp = "to_regclass"): Promise<string | null> =>
  connection.value(`SELECT ${lookUp}($1)::oid::text`, spelt(parts));

/** These with their children, and if `cascades` the tables that refer to them. */
async function familyOf(
  connection: Connection,
  ids: string[],
  { withChildren = true, cascades = false } = {},
): Promise<Table[]> {
  const rows = await connection.rows<{ id: string }>(
    `WITH RECURSIVE reached(id) AS (SELECT unnest($1::oid[]) UNION SELECT next FROM reached JOIN (
      SELECT inhparent, inhrelid FROM pg_catalog.pg_inherits WHERE $2
      UNION ALL SELECT confrelid, conrelid FROM pg_catalog.pg_constraint WHERE contype = 'f' AND $3) AS link(first, next) ON first = id)
    SELECT id::text FROM reached`,
    ...[ids, withChildren, cascades],
  );
  return tablesOf(
    connection,
    rows.map(({ id }) => id),
  );
}

/** The tables that a TRUNCATE empties. */
export async function emptiedBy(connection: Connection, statement: Statement): Promise<Table[]> {
  const tables: Table[] = [];
  for (const relation of statement.type === "TruncateStmt" ? listAt(statement.node, "relations") : []) {
    const id = await idOf(connection, relationName(at(relation, "RangeVar")));
    const reach = {
      withChildren: at(relation, "RangeVar", "inh") === true,
      cascades: statement.node.behavior === "DROP_CASCADE",
    };
    if (id) tables.push(...(await familyOf(connection, [id], reach)));
  }
  return tables;
}

/** The tables that these statements will take wholly to themselves. */
export async function lockedBy(connection: Connection, statements: Statement[]): Promise<string[]> {
  const tables: Table[] = [];
  for (const statement of statements.filter((each) => lockOf(each) === "all" && !each.standsAlone)) {
    for (const parts of subjectsOf(statement).filter(({ length }) => length <= 2))
      tables.push(...(await familyOf(connection, [(await idOf(connection, parts)) ?? "0"])));
    tables.push(...(await emptiedBy(connection, statement)));
  }
  return [...new Set(tables.filter(({ may }) => may.update || may.delete).map(({ quotedName }) => quotedName))];
}

const DEPENDENTS = `
  WITH RECURSIVE gone(class, id, sub) AS (
    SELECT $1::regclass::oid, $2::oid, $3::int
    UNION SELECT CASE WHEN r.oid IS NULL THEN d.classid ELSE 'pg_class'::regclass END, coalesce(r.ev_class, d.objid), d.objsubid
    FROM gone JOIN pg_catalog.pg_depend d ON d.refclassid = class AND d.refobjid = id AND sub IN (0, d.refobjsubid)
    LEFT JOIN pg_catalog.pg_rewrite r ON d.classid = 'pg_rewrite'::regclass AND r.oid = d.objid AND r.rulename = '_RETURN')
  SELECT c.oid::text AS id, relkind AS kind, c.oid::regclass::text AS name, attname AS column
  FROM gone JOIN pg_catalog.pg_class c ON class = 'pg_class'::regclass AND c.oid = id
  LEFT JOIN pg_catalog.pg_attribute ON attrelid = c.oid AND attnum = sub
  WHERE relkind IN ('r', 'v', 'm') ORDER BY 3, 4`;

/** The catalogue that holds each kind of object, and the function that finds one by name. */
const DROPPABLE: [RegExp, catalogue: string, lookUp: string][] = [
  [/^OBJECT_(?:TABLE|VIEW|MATVIEW|SEQUENCE)$/, "pg_class", "to_regclass"],
  [/^OBJECT_SCHEMA$/, "pg_namespace", "to_regnamespace"],
  [/^OBJECT_(?:TYPE|DOMAIN)$/, "pg_type", "to_regtype"],
];

const definitionOf = ({ columns }: Table, only?: string): string =>
  columns.flatMap(({ name, type }) => (only === undefined || name === only ? `${name} ${type}\n` : [])).join("");

/** An item for each table, column and view that goes with an object. */
async function noteLosses(
  connection: Connection,
  object: [catalogue: string, id: string, column: number],
  into: Inspected,
): Promise<void> {
  for (const { id, kind, name, column } of await connection.rows<
    Record<"id" | "kind" | "name", string> & { column: string | null }
  >(DEPENDENTS, ...object)) {
    const [table] = kind === "r" ? await tablesOf(connection, [id]) : [];
    const path = column ? `${name}.${column}` : name;
    if (into.items.some((item) => item.path === path && item.change === "deleted")) continue;
    if (!table) {
      into.items.push({ path, type: "schema", change: "deleted", note: "a view" });
      continue;
    }
    const rows = await rowsOf(connection, table, column ?? undefined);
    const amount = `${canBeRead(table) ? "" : "about "}${countOf(rows, column ? "value" : "row")}`;
    into.losses.push(`drops the ${column ? "column" : "table"} ${path} with ${amount}`);
    into.items.push({
      path,
      type: "schema",
      change: "deleted",
      note: `${amount} lost`,
      unrestorable: true,
      diff: marked("-", definitionOf(table, column ?? undefined)),
    });
    if (!column) into.dropped.push({ table, rows });
  }
}

async function inspectOne(
  connection: Connection,
  statement: Statement,
  mustExist: boolean,
  into: Inspected,
): Promise<void> {
  const { type, node, text } = statement;
  const subjects = subjectsOf(statement);
  const isNew = /^(?:Create|View|CreateTableAs)Stmt$/.test(type);
  const [, catalogue, lookUp] = DROPPABLE.find(([kinds]) => kinds.test(String(node.removeType))) ?? [];
  const namesRelation = type === "DropStmt" ? catalogue !== undefined : !isNew && !node.dbname;
  const notes = [];
  let old = "";
  for (const parts of namesRelation ? subjects : []) {
    const id = await idOf(connection, into.formerly.get(parts.at(-1) ?? "") ?? parts, lookUp);
    if (!id && mustExist && !node.missing_ok)
      throw new HoldpointError("invalid_request", `It cannot run: ${parts.join(".")} does not exist. Check its name.`);
    if (!id) continue;
    if (catalogue) await noteLosses(connection, [catalogue, id, 0], into);
    const adds = alterationsOf(node).some(({ subtype }) => subtype === "AT_AddColumn");
    for (const { subtype, name, missing_ok } of alterationsOf(node).filter(
      (command) => /Column(?:Type)?$/.test(String(command.subtype)) && command.name,
    )) {
      for (const [nth, table] of (await familyOf(connection, [id])).entries()) {
        const number = await connection.value<number>(
          "SELECT attnum FROM pg_catalog.pg_attribute WHERE attrelid = $1 AND attname = $2",
          table.id,
          into.formerly.get(`column ${name}`)?.[0] ?? name,
        );
        const isMissing = !number && nth === 0 && !missing_ok && into.items.length === 0 && !adds;
        if (isMissing)
          throw new HoldpointError(
            "invalid_request",
            `It cannot run: ${parts.join(".")} has no column ${name}. Check its name.`,
          );
        if (number && subtype === "AT_DropColumn") await noteLosses(connection, ["pg_class", table.id, number], into);
        else if (nth === 0) old += definitionOf(table, String(name));
      }
      if (subtype === "AT_AlterColumnType") notes.push("may rewrite the table, and round or cut its values");
    }
  }
  if (node.renameType === "OBJECT_TABLE" && subjects[0]) into.formerly.set(String(node.newname), subjects[0]);
  if (node.renameType === "OBJECT_COLUMN") into.formerly.set(`column ${node.newname}`, [String(node.subname)]);
  if (type === "DropdbStmt") into.losses.push(`drops the database ${node.dbname}`);
  if (type === "DropStmt" && !catalogue && node.behavior === "DROP_CASCADE")
    notes.push("what depends on it is not listed");
  const lock = lockOf(statement);
  into.items.push({
    path:
      subjects.map((parts) => parts.join(".")).join(", ") ||
      clip(
        text
          .replace(/^(?:\s*--.*)*\s*/, "")
          .split(/\s+/, 3)
          .join(" "),
        60,
      ),
    type: "schema",
    change: isNew ? "created" : "changed",
    note:
      [mayChangeRows(statement) && NOT_TRIED, lock && `its lock ${LOCKS[lock]}`, ...notes].filter(Boolean).join("; ") ||
      undefined,
    diff: marked("-", old) + marked("+", text),
  });
}

export async function inspect(connection: Connection, statements: Statement[]): Promise<Inspected> {
  const inspected: Inspected = { items: [], losses: [], dropped: [], formerly: new Map() };
  let isAsCatalogued = true;
  for (const statement of statements) {
    await inspectOne(connection, statement, isAsCatalogued, inspected);
    isAsCatalogued &&= /^(?:AlterTable|Index|Drop|Truncate|Comment|Grant)Stmt$/.test(statement.type);
  }
  return inspected;
}
