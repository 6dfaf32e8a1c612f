// The writer reads each batch back, and inserts it again if it is missing. So a read must see every earlier insert,
// which holds only for plain MergeTree tables on one server.
import { HoldpointError } from "#protocol";
import type { Database } from "./database.ts";

/** Made at once, so that each has its own connection, which a load balancer may send to another server. */
const PROBES = 8;

function unsupported(cause: string): HoldpointError {
  const why = "There a read can miss what was just written, and events would be stored twice.";
  const next = "Point HOLDPOINT_CLICKHOUSE_URL at one server with plain MergeTree tables, and start again.";
  return new HoldpointError(
    "conflict",
    `Holdpoint cannot keep its record in this ClickHouse: ${cause}. ${why} ${next}`,
  );
}

/** Throws unless these `serverUUID()`s are all one server's. */
export function requireSameServer(servers: string[]): void {
  if (new Set(servers).size > 1) throw unsupported("more than one server has answered at its URL");
}

/** Refuses ClickHouse Cloud, replication, and several servers behind one URL. It needs no grant beyond the database. */
export async function requireOneServer(database: Database): Promise<void> {
  const cloud = await database.select("SELECT 1 FROM system.settings WHERE name = 'cloud_mode' AND value = '1'");
  if (cloud.length > 0) throw unsupported("it is ClickHouse Cloud (cloud_mode is on)");
  const [odd] = await database.select<{ what: string; engine: string }>(
    `SELECT 'the database holdpoint' AS what, engine FROM system.databases
    WHERE name = 'holdpoint' AND match(engine, '^(Replicated|Shared)')
    UNION ALL
    SELECT concat('the table holdpoint.', name) AS what, engine FROM system.tables
    WHERE database = 'holdpoint' AND name IN ('chain', 'migrations') AND engine != 'MergeTree'`,
  );
  if (odd) throw unsupported(`${odd.what} has the engine ${odd.engine}`);
  const probe = (): Promise<{ server: string }> => database.one("SELECT serverUUID() AS server");
  requireSameServer((await Promise.all(Array.from({ length: PROBES }, probe))).map(({ server }) => server));
}
