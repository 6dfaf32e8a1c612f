import { join } from "node:path";
import {
  type ClickHouseClient,
  type ClickHouseClientConfigOptions,
  ClickHouseLogLevel,
  createClient,
} from "@clickhouse/client";
import { z } from "zod";
import { type Environment, fileSetting, readSettings } from "#bus";

export const DATABASE = "holdpoint";

const settingsSchema = z.object({
  HOLDPOINT_CLICKHOUSE_URL: z.url({ protocol: /^https?$/, error: "use a URL such as https://host:8443" }).optional(),
  HOLDPOINT_CLICKHOUSE_USER: z.string().optional(),
  HOLDPOINT_CLICKHOUSE_PASSWORD: z.string().optional(),
  HOLDPOINT_CLICKHOUSE_TLS_CA: fileSetting.optional(),
  HOLDPOINT_CLICKHOUSE_TLS_CERT: fileSetting.optional(),
  HOLDPOINT_CLICKHOUSE_TLS_KEY: fileSetting.optional(),
});

/** Connects to the configured server, or else opens the embedded engine. `inDatabase` needs the database to exist. */
export async function openClickHouse(
  env: Environment,
  stateDir: string,
  inDatabase = false,
): Promise<ClickHouseClient> {
  const settings = readSettings(settingsSchema, env);
  const log = { level: ClickHouseLogLevel.OFF };
  if (!settings.HOLDPOINT_CLICKHOUSE_URL) {
    const { createChdbConnection } = await import("chdb/connection");
    const connection = createChdbConnection({ path: join(stateDir, "clickhouse") });
    // chdb types its connection against its own copy of the client's types.
    const client = createClient({ connection: connection as ClickHouseClientConfigOptions["connection"], log });
    if (inDatabase) await client.command({ query: `USE ${DATABASE}` });
    return client;
  }
  const { HOLDPOINT_CLICKHOUSE_TLS_CA: ca, HOLDPOINT_CLICKHOUSE_TLS_CERT: cert } = settings;
  const key = settings.HOLDPOINT_CLICKHOUSE_TLS_KEY;
  return createClient({
    url: settings.HOLDPOINT_CLICKHOUSE_URL,
    username: settings.HOLDPOINT_CLICKHOUSE_USER,
    password: settings.HOLDPOINT_CLICKHOUSE_PASSWORD,
    database: inDatabase ? DATABASE : undefined,
    tls: ca && (cert && key ? { ca_cert: ca, cert, key } : { ca_cert: ca }),
    log,
  });
}

export async function select<Row>(
  client: ClickHouseClient,
  query: string,
  params?: Record<string, unknown>,
): Promise<Row[]> {
  return (await client.query({ query, query_params: params, format: "JSONEachRow" })).json<Row>();
}
