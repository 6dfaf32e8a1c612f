import type { Client } from "pg";
import { HoldpointError } from "#protocol";

/** What the open transaction has done to one table. */
export interface TableChange {
  /** The outermost table that it is a partition or child of comes first. Each is given without and with its schema. */
  names: string[];
  written: number;
  deleted: number;
}

/** A table that the transaction has given a new file, as TRUNCATE does. The server's row counts leave those out. */
export interface Emptied {
  id: string;
  quotedName: string;
  /** The server's estimate, until `countRows` replaces it. */
  rows: number;
  readable: boolean;
}

const FILES = `
  SELECT current_setting('track_counts')::boolean AS counting, jsonb_object_agg(oid, relfilenode)::text AS files
  FROM pg_catalog.pg_class WHERE relkind = 'r'`;

const EMPTIED = `
  SELECT c.oid::text AS id, c.oid::regclass::text AS "quotedName", pg_stat_get_live_tuples(c.oid)::float8 AS rows,
    has_table_privilege(c.oid, 'SELECT') AND NOT row_security_active(c.oid) AS readable
  FROM pg_catalog.pg_class c JOIN pg_catalog.pg_locks l ON l.relation = c.oid
  WHERE l.pid = pg_backend_pid() AND l.mode = 'AccessExclusiveLock' AND $1::jsonb ->> c.oid::text <> c.relfilenode::text`;

/** The server's own counts, which take in cascades, triggers and writes inside WITH. */
const CHANGED = `
  SELECT relid::text AS id, (n_tup_ins + n_tup_upd)::float8 AS written, n_tup_del::float8 AS deleted, ARRAY(
    WITH RECURSIVE line(id, depth) AS (
      SELECT relid, 0 UNION SELECT inhparent, depth + 1 FROM pg_catalog.pg_inherits JOIN line ON inhrelid = id)
    SELECT name FROM line
    JOIN pg_catalog.pg_class c ON c.oid = id JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace,
    unnest(ARRAY[CASE WHEN pg_table_is_visible(id) THEN relname::text END, nspname || '.' || relname])
      WITH ORDINALITY AS spelling(name, nth)
    WHERE name IS NOT NULL ORDER BY depth DESC, nth) AS names
  FROM pg_catalog.pg_stat_xact_user_tables
  WHERE (n_tup_ins + n_tup_upd + n_tup_del > 0 OR relid = ANY($1::oid[])) AND schemaname !~ '^pg_temp'`;

/** Which file holds each table, for `emptiedSince`. Throws where the server would count nothing. */
export async function tableFiles(client: Client): Promise<string> {
  const [{ counting, files }] = (await client.query(FILES)).rows;
  if (counting) return files;
  throw new HoldpointError("conflict", "The server counts no rows, so nothing was run. Turn its track_counts on.");
}

export async function emptiedSince(client: Client, files: string): Promise<Emptied[]> {
  return (await client.query<Emptied>(EMPTIED, [files])).rows;
}

/** Locks the tables, so that the counts hold until the transaction ends. */
export async function countRows(client: Client, tables: Emptied[]): Promise<Emptied[]> {
  const counted: Emptied[] = [];
  for (const table of tables) {
    await client.query(`LOCK TABLE ONLY ${table.quotedName}`);
    const exact = table.readable && (await client.query(`SELECT count(*) FROM ONLY ${table.quotedName}`));
    counted.push(exact ? { ...table, rows: Number(exact.rows[0].count) } : table);
  }
  return counted;
}

export async function changedTables(client: Client, emptied: Emptied[]): Promise<TableChange[]> {
  const lost = new Map(emptied.map(({ id, rows }) => [id, rows]));
  const { rows } = await client.query<TableChange & { id: string }>(CHANGED, [[...lost.keys()]]);
  return rows.map(({ id, names, written, deleted }) => ({ names, written, deleted: deleted + (lost.get(id) ?? 0) }));
}
