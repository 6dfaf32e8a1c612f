import type { ClickHouseClient } from "@clickhouse/client";
import { HoldpointError } from "#protocol";
import { DATABASE, select } from "./clickhouse.ts";

/** Numbered by position. A released migration never changes, and each statement is safe to repeat. */
const MIGRATIONS: string[][] = [
  [
    `CREATE TABLE IF NOT EXISTS ${DATABASE}.chain (
      seq UInt64,
      id String,
      time DateTime64(3, 'UTC'),
      type LowCardinality(String),
      agent LowCardinality(String),
      proposal_id String,
      session String,
      trace_id String,
      data String,
      hash String,
      INDEX by_id id TYPE bloom_filter(0.0001) GRANULARITY 1
    ) ENGINE = MergeTree PARTITION BY toYYYYMM(time) ORDER BY seq
      SETTINGS non_replicated_deduplication_window = 1000, fsync_after_insert = 1`,
    `CREATE VIEW IF NOT EXISTS ${DATABASE}.events AS
      SELECT seq, id, time, type, agent, proposal_id, session, trace_id, data FROM ${DATABASE}.chain`,
  ],
];

export async function migrate(client: ClickHouseClient): Promise<void> {
  const table = `${DATABASE}.migrations`;
  await client.command({ query: `CREATE DATABASE IF NOT EXISTS ${DATABASE}` });
  await client.command({
    query: `CREATE TABLE IF NOT EXISTS ${table} (version UInt32) ENGINE = MergeTree ORDER BY version`,
  });
  const [{ version } = { version: 0 }] = await select<{ version: number }>(
    client,
    `SELECT max(version) AS version FROM ${table}`,
  );
  if (version > MIGRATIONS.length) {
    throw new HoldpointError(
      "unavailable",
      `The audit tables have version ${version}, from a newer Holdpoint. Upgrade.`,
    );
  }
  for (const [index, statements] of MIGRATIONS.entries()) {
    if (index < version) continue;
    for (const query of statements) await client.command({ query });
    await client.insert({ table, values: [{ version: index + 1 }], format: "JSONEachRow" });
  }
}
