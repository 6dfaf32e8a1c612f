// The columns whose values the policy hides.
import type { FieldDef } from "pg";
import { at, HIDDEN, listAt, namesSecret, textAt, walk } from "#effects";
import type { Connection } from "./connection.ts";
import type { Statement } from "./statements.ts";
import type { Column, Table } from "./tables.ts";

const ORIGINS = `
  SELECT attrelid || '.' || attnum AS origin, attname AS column, relname AS table, nspname AS schema, relkind IN ('r', 'p') AND NOT relispartition AS "isPlain"
  FROM pg_catalog.pg_attribute JOIN pg_catalog.pg_class c ON c.oid = attrelid JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace
  WHERE lower(attname) = ANY($1)`;

/** The columns of views that are built on these, but for those that bear the name of another column that the view reads. */
const IN_VIEWS = `
  WITH RECURSIVE uses AS (
    SELECT ev_class AS view, refobjid AS id, refobjsubid AS sub FROM pg_catalog.pg_depend
    JOIN pg_catalog.pg_rewrite r ON classid = 'pg_rewrite'::regclass AND r.oid = objid WHERE refobjid <> ev_class),
  masked(id, sub) AS (
    SELECT split_part(origin, '.', 1)::oid, split_part(origin, '.', 2)::int FROM unnest($1::text[]) AS origin
    UNION SELECT attrelid, attnum FROM masked m JOIN uses u ON u.id = m.id AND u.sub IN (m.sub, 0)
    JOIN pg_catalog.pg_attribute a ON attrelid = u.view AND attnum > 0
    WHERE NOT EXISTS (
      SELECT FROM uses o JOIN pg_catalog.pg_attribute b ON b.attrelid = o.id AND b.attnum = o.sub
      WHERE o.view = u.view AND b.attname = a.attname AND (o.id, o.sub) <> (m.id, m.sub)))
  SELECT id || '.' || sub AS origin, attname AS column, relname AS table
  FROM masked JOIN pg_catalog.pg_attribute ON attrelid = id AND attnum = sub JOIN pg_catalog.pg_class c ON c.oid = id`;

const BIGINT = 20;

const looksSecret = (column: string): boolean => namesSecret(column.replace(/_(?:hash|digest)$/, ""));

export class Masks {
  readonly #patterns: { column: string; table: string }[];

  constructor(patterns: string[]) {
    this.#patterns = patterns.map((pattern) => {
      const parts = pattern.toLowerCase().split(".");
      return { column: parts.pop() ?? "", table: parts.join(".") };
    });
  }

  get isEmpty(): boolean {
    return this.#patterns.length === 0;
  }

  /** A value as a preview shows it. Columns that are named like secrets are hidden there too, also inside JSON. */
  inPreview({ names }: Table, { name: column, type }: Column, value: string): string | undefined {
    // A trigger that keeps a whole row as text keeps no names with it.
    const isWholeRow = type === "text" && /^\(.*,.*\)$/s.test(value);
    if (isWholeRow || looksSecret(column) || this.#covers(names, column)) return undefined;
    return this.inJson(value, looksSecret);
  }

  /** A masked column stays hidden where it has been copied into JSON under its own name, as audit triggers do. */
  inJson(value: string, isHiddenToo?: (key: string) => boolean): string {
    if (this.isEmpty && !isHiddenToo) return value;
    return value.replace(/"([^"\\]{1,63})"(?::|=>) ?(?:"(?:[^"\\]|\\.)*"|[\d.-]+)/g, (whole, key: string) =>
      isHiddenToo?.(key) || this.#patterns.some(({ column }) => column === key.toLowerCase())
        ? `"${key}": "${HIDDEN}"`
        : whole,
    );
  }

  /** Which fields of a result are hidden: those that come from a masked column, or may be computed from one. */
  async forResults(connection: Connection): Promise<(statement: Statement, field: FieldDef) => boolean> {
    if (this.isEmpty) return () => false;
    const columns = this.#patterns.map(({ column }) => column);
    const found = await connection.rows<
      Record<"origin" | "column" | "table" | "schema", string> & { isPlain: boolean }
    >(ORIGINS, columns);
    const named = found.filter(
      ({ column, table, schema, isPlain }) => !isPlain || this.#covers([table, `${schema}.${table}`], column),
    );
    const masked = await connection.rows<Record<"origin" | "column" | "table", string>>(
      IN_VIEWS,
      named.map(({ origin }) => origin),
    );
    const used = masked.map(({ column }) => column.toLowerCase());
    const origins = new Set(masked.map(({ origin }) => origin));
    const tables = new Set(masked.map(({ table }) => table));
    return (statement, { tableID, columnID, name, dataTypeID }) =>
      tableID
        ? origins.has(`${tableID}.${columnID}`)
        : !(name === "count" && dataTypeID === BIGINT) && mayCompute(statement, tables, used);
  }

  #covers(tableNames: string[], column: string): boolean {
    return this.#patterns.some(
      (pattern) =>
        pattern.column === column.toLowerCase() &&
        (!pattern.table ||
          tableNames.some(
            (name) => name.toLowerCase() === pattern.table || name.toLowerCase().endsWith(`.${pattern.table}`),
          )),
    );
  }
}

/** Whether it names a masked table together with a masked column, a star or a whole row. */
function mayCompute({ type, node }: Statement, tables: Set<string>, columns: string[]): boolean {
  const [relations, rows, used] = [new Set<string>(), new Set<string>(), new Set<string>()];
  walk({ [type]: node }, (inner, fields) => {
    for (const relation of [inner === "RangeVar" ? fields : undefined, fields.relation])
      relations.add(textAt(relation, "relname") ?? "");
    for (const name of [textAt(fields, "alias", "aliasname"), textAt(fields, "relation", "alias", "aliasname")])
      rows.add(name ?? "");
    if (at(fields, "alias", "colnames")) used.add("*");
    if (inner === "ColumnRef")
      used.add(textAt(listAt(fields, "fields").at(-1), "String", "sval")?.toLowerCase() ?? "*");
    return true;
  });
  return (
    [...tables].some((table) => relations.has(table)) &&
    [...columns, "*", ...relations, ...rows].some((name) => used.has(name))
  );
}
