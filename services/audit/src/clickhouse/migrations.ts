import { HoldpointError } from "#protocol";
import type { Database } from "./database.ts";
import { FIRST_DERIVED, FIRST_MIGRATION } from "./migration-1.ts";
import { EFFECT_PLACES, SECOND_MIGRATION } from "./migration-2.ts";
import { requireOneServer } from "./one-server.ts";

/** Every column that is worked out from `data`, with its type and expression. */
export const DERIVED: typeof FIRST_DERIVED = { ...FIRST_DERIVED, effect_places: EFFECT_PLACES };

/** Numbered by position. A released migration never changes, and each statement is safe to repeat. */
export const MIGRATIONS: string[][] = [FIRST_MIGRATION, SECOND_MIGRATION];
const APPLIED = { table: "holdpoint.migrations", columns: ["version"] };

async function versionOf(database: Database): Promise<number> {
  return (await database.one<{ version: number }>("SELECT max(version) AS version FROM holdpoint.migrations")).version;
}

export async function isMigrated(database: Database): Promise<boolean> {
  return (await versionOf(database)) === MIGRATIONS.length;
}

export async function migrate(database: Database, migrations = MIGRATIONS): Promise<void> {
  await requireOneServer(database);
  await database.command("CREATE DATABASE IF NOT EXISTS holdpoint");
  await database.command(
    "CREATE TABLE IF NOT EXISTS holdpoint.migrations (version UInt32) ENGINE = MergeTree ORDER BY version",
  );
  const version = await versionOf(database);
  if (version > migrations.length) {
    throw new HoldpointError("conflict", `The audit tables have version ${version}, from a newer Holdpoint. Upgrade.`);
  }
  for (const [index, statements] of migrations.entries()) {
    if (index < version) continue;
    for (const statement of statements) await database.command(statement);
    await database.insert(APPLIED, Buffer.from(`[${index + 1}]`), `migration ${index + 1}`);
  }
  // A server may put an engine of its own in place of the one that was asked for.
  if (version < migrations.length) await requireOneServer(database);
}
