// What the catalogue and the server's own counts say of the tables that a transaction has changed.
import { type Connection, quoted } from "./connection.ts";

export interface Column {
  name: string;
  type: string;
  isComputed: boolean;
  isIdentity: boolean;
  /** Its values may come from a sequence, the clock or chance. */
  isGenerated: boolean;
}

export interface Table {
  id: string;
  quotedName: string;
  /** The outermost table that it is a partition or child of comes first. Each is given without and with its schema. */
  names: string[];
  columns: Column[];
  /** The columns that tell its rows apart. Empty if none do. */
  key: string[];
  bytes: number;
  estimatedRows: number;
  isReadable: boolean;
  may: Record<"insert" | "update" | "delete" | "alter", boolean>;
  triggers: { name: string; mode: string }[];
}

export type Counts = Record<"inserted" | "updated" | "deleted", number>;

export const NO_ROWS: Counts = { inserted: 0, updated: 0, deleted: 0 };

const TABLES = `
  SELECT c.oid::text AS id, format('%I.%I', n.nspname, c.relname) AS "quotedName", pg_relation_size(c.oid)::float8 AS bytes,
    greatest(pg_stat_get_live_tuples(c.oid), c.reltuples)::float8 AS "estimatedRows",
    has_table_privilege(c.oid, 'SELECT') AND NOT row_security_active(c.oid) AS "isReadable",
    json_build_object('insert', has_table_privilege(c.oid, 'INSERT'), 'update', has_table_privilege(c.oid, 'UPDATE'),
      'delete', has_table_privilege(c.oid, 'DELETE'), 'alter', pg_has_role(c.relowner, 'USAGE')) AS may,
    ARRAY(
      WITH RECURSIVE line(id, depth) AS (
        SELECT c.oid, 0 UNION SELECT inhparent, depth + 1 FROM pg_catalog.pg_inherits JOIN line ON inhrelid = id)
      SELECT name FROM line
      JOIN pg_catalog.pg_class r ON r.oid = id JOIN pg_catalog.pg_namespace s ON s.oid = r.relnamespace,
      unnest(ARRAY[CASE WHEN pg_table_is_visible(id) THEN r.relname::text END, s.nspname || '.' || r.relname])
        WITH ORDINALITY AS spelling(name, nth)
      WHERE name IS NOT NULL ORDER BY depth DESC, nth) AS names,
    coalesce((
      SELECT json_agg(json_build_object('name', attname, 'type', format_type(atttypid, atttypmod),
        'isComputed', attgenerated <> '', 'isIdentity', attidentity = 'a',
        'isGenerated', attidentity <> '' OR attgenerated <> '' OR coalesce(pg_get_expr(adbin, adrelid) ~* '\\w\\(|current_|localtime', false)) ORDER BY attnum)
      FROM pg_catalog.pg_attribute LEFT JOIN pg_catalog.pg_attrdef ON adrelid = attrelid AND adnum = attnum
      WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped), '[]') AS columns,
    coalesce((
      SELECT array_agg(attname::text ORDER BY attnum)
      FROM pg_catalog.pg_index JOIN pg_catalog.pg_attribute ON attrelid = indrelid AND attnum = ANY(indkey[0:indnkeyatts - 1])
      WHERE indrelid = c.oid AND indisunique AND indisvalid AND indpred IS NULL AND indexprs IS NULL
      GROUP BY indexrelid, indisprimary HAVING bool_and(attnotnull AND attgenerated = '') ORDER BY indisprimary DESC, indexrelid LIMIT 1), '{}') AS key,
    coalesce((
      SELECT json_agg(json_build_object('name', tgname, 'mode', tgenabled)) FROM pg_catalog.pg_trigger
      WHERE tgrelid = c.oid AND NOT tgisinternal AND tgenabled IN ('O', 'A')), '[]') AS triggers
  FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
  WHERE c.oid = ANY($1::oid[]) AND c.relkind = 'r' ORDER BY c.oid`;

/** They take in cascades, triggers and writes inside WITH. */
const COUNTS = `
  SELECT relid::text AS id, n_tup_ins::float8 AS inserted, n_tup_upd::float8 AS updated, n_tup_del::float8 AS deleted
  FROM pg_catalog.pg_stat_xact_user_tables WHERE n_tup_ins + n_tup_upd + n_tup_del > 0 AND schemaname !~ '^pg_temp'`;

export const tablesOf = (connection: Connection, ids: string[]): Promise<Table[]> =>
  connection.rows<Table>(TABLES, ids);

export const nameOf = ({ names }: Table): string => names[0] ?? "unknown";

export const columnList = (names: string[], of = ""): string => names.map((name) => of + quoted(name)).join(", ");

export async function countsSoFar(connection: Connection): Promise<Map<string, Counts>> {
  const rows = await connection.rows<Counts & { id: string }>(COUNTS);
  return new Map(rows.map(({ id, ...counts }) => [id, counts]));
}

/** A pooled connection's counts may not start from nothing. */
export async function countsSince(connection: Connection, earlier: Map<string, Counts>): Promise<Map<string, Counts>> {
  const since = [...(await countsSoFar(connection))].map(([id, now]): [string, Counts] => {
    const more = (key: keyof Counts): number => Math.max(now[key] - (earlier.get(id)?.[key] ?? 0), 0);
    return [id, { inserted: more("inserted"), updated: more("updated"), deleted: more("deleted") }];
  });
  return new Map(since.filter(([, { inserted, updated, deleted }]) => inserted + updated + deleted > 0));
}

/** Rows are found by reading the whole table, so a larger one's are only counted. */
export const LARGEST_READ_BYTES = 2 ** 30;

export const canBeRead = ({ isReadable, bytes }: Table): boolean => isReadable && bytes <= LARGEST_READ_BYTES;

/** The server's estimate, where the table cannot be read. With `column`, only rows that have a value in it. */
export async function rowsOf(connection: Connection, table: Table, column?: string): Promise<number> {
  if (!canBeRead(table)) return Math.round(table.estimatedRows);
  return Number(await connection.value(`SELECT count(${column ? quoted(column) : "*"}) FROM ONLY ${table.quotedName}`));
}

/** Which file holds each table. A table gets a new one when it is truncated, which the server's counts leave out. */
export async function tableFiles(connection: Connection): Promise<Map<string, { file: string; rows: number }>> {
  const rows = await connection.rows<{ id: string; file: string; rows: number }>(
    "SELECT oid::text AS id, relfilenode::text AS file, pg_stat_get_live_tuples(oid)::float8 AS rows FROM pg_catalog.pg_class WHERE relkind = 'r'",
  );
  return new Map(rows.map(({ id, ...table }) => [id, table]));
}
