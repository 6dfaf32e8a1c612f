// The columns whose values the policy hides.
import type { FieldDef } from "pg";
import { HIDDEN, listAt, namesSecret, textAt, walk } from "#effects";
import type { Connection } from "./connection.ts";
import type { Statement } from "./statements.ts";
import type { Table } from "./tables.ts";

const ORIGINS = `
  SELECT attrelid || '.' || attnum AS origin, attname AS column, relname AS table, nspname AS schema, relkind IN ('r', 'p') AND NOT relispartition AS "isPlain"
  FROM pg_catalog.pg_attribute JOIN pg_catalog.pg_class c ON c.oid = attrelid JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace
  WHERE lower(attname) = ANY($1)`;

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
  inPreview({ names }: Table, column: string, value: string): string | undefined {
    if (looksSecret(column) || this.#covers(names, column)) return undefined;
    return value.replace(/"([^"\\]{1,63})": ?(?:"(?:[^"\\]|\\.)*"|[\d.-]+)/g, (whole, key: string) =>
      looksSecret(key) || this.#patterns.some((pattern) => pattern.column === key.toLowerCase())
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
    const masked = found.filter(
      ({ column, table, schema, isPlain }) => !isPlain || this.#covers([table, `${schema}.${table}`], column),
    );
    const origins = new Set(masked.map(({ origin }) => origin));
    const tables = new Set(masked.map(({ table }) => table));
    return (statement, { tableID, columnID, name }) =>
      tableID ? origins.has(`${tableID}.${columnID}`) : name !== "count" && mayCompute(statement, tables, columns);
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
    if (inner === "ColumnRef")
      used.add(textAt(listAt(fields, "fields").at(-1), "String", "sval")?.toLowerCase() ?? "*");
    return true;
  });
  return (
    [...tables].some((table) => relations.has(table)) &&
    [...columns, "*", ...relations, ...rows].some((name) => used.has(name))
  );
}
