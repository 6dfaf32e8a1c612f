import { Readable } from "node:stream";
import { finished } from "node:stream/promises";
import {
  type ClickHouseClient,
  type ClickHouseClientConfigOptions,
  ClickHouseLogLevel,
  type ClickHouseSettings,
  createClient,
} from "@clickhouse/client";
import AsyncLock from "async-lock";
import { z } from "zod";
import { type Environment, fileSetting, readSettings } from "#bus";
import { HoldpointError, messageOf } from "#protocol";
import { connectEmbedded, type Engine } from "./embedded.ts";

export type Params = Record<string, unknown>;

interface Target {
  table: string;
  columns: string[];
}

const settingsSchema = z.object({
  HOLDPOINT_CLICKHOUSE_URL: z.url({ protocol: /^https?$/, error: "use a URL such as https://host:8443" }).optional(),
  HOLDPOINT_CLICKHOUSE_USER: z.string().optional(),
  HOLDPOINT_CLICKHOUSE_PASSWORD: z.string().optional(),
  HOLDPOINT_CLICKHOUSE_TLS_CA: fileSetting.optional(),
  HOLDPOINT_CLICKHOUSE_TLS_CERT: fileSetting.optional(),
  HOLDPOINT_CLICKHOUSE_TLS_KEY: fileSetting.optional(),
});

const NEWLINE = 0x0a;

const COMMON: ClickHouseSettings = {
  date_time_input_format: "best_effort",
  date_time_output_format: "iso",
  output_format_json_quote_64bit_integers: 0,
  max_query_size: String(16 * 1024 ** 2),
};

/** `readonly` comes last, since no setting can change after it. */
const READING: ClickHouseSettings = {
  ...COMMON,
  max_execution_time: 20,
  max_memory_usage: String(2 * 1024 ** 3),
  max_result_bytes: String(256 * 1024 ** 2),
  readonly: "1",
};

const WRITING: ClickHouseSettings = {
  ...COMMON,
  async_insert: 0,
  input_format_json_read_objects_as_strings: 1,
  input_format_parallel_parsing: 0,
  // Otherwise each conditional column reads the JSON again.
  short_circuit_function_evaluation: "disable",
};

/** One connection to ClickHouse, a server or the embedded engine. A reading one can never write. */
export class Database {
  readonly #client: ClickHouseClient;
  readonly #embedded?: Engine;
  readonly #lock = new AsyncLock({ maxPending: Infinity });

  private constructor(client: ClickHouseClient, embedded?: Engine) {
    this.#client = client;
    this.#embedded = embedded;
  }

  /** A writing connection names its tables in full, since it is the one that makes the database. */
  static async open(env: Environment, stateDir: string, purpose: "reading" | "writing"): Promise<Database> {
    const log = { level: ClickHouseLogLevel.OFF };
    const reading = purpose === "reading";
    const settings = reading ? READING : WRITING;
    const server = serverOptions(env);
    if (server) {
      const database = reading ? "holdpoint" : undefined;
      return new Database(createClient({ ...server, database, clickhouse_settings: settings, log }));
    }
    // The embedded engine keeps settings on the connection.
    const { connection, engine } = await connectEmbedded(stateDir);
    const client = createClient({ connection, log });
    if (reading) await client.command({ query: "USE holdpoint" });
    await client.command({ query: "SELECT 1", clickhouse_settings: settings });
    return new Database(client, engine);
  }

  select<Row>(query: string, params?: Params): Promise<Row[]> {
    return this.#run(async () =>
      (await this.#client.query({ query, query_params: params, format: "JSONEachRow" })).json<Row>(),
    );
  }

  /** For many rows that are each used once. They are read as they are used, so that none outlives its turn. */
  selectLazily<Row>(query: string, params?: Params): Promise<Iterable<Row>> {
    return this.#run(async () => {
      const { stream } = await this.#client.exec({ query: `${query} FORMAT JSONEachRow`, query_params: params });
      const chunks: Buffer[] = await stream.toArray();
      return parsedLines<Row>(chunks.length === 1 && chunks[0] ? chunks[0] : Buffer.concat(chunks));
    });
  }

  /** For an aggregate, which always gives one row. */
  async one<Row>(query: string, params?: Params): Promise<Row> {
    return (await this.select<Row>(query, params))[0] as Row;
  }

  async command(query: string): Promise<void> {
    await this.#run(() => this.#client.command({ query }));
  }

  /**
   * `lines` holds a JSON array for each row. An object in it is stored as the very text that it has there.
   * A second insert with the same token is dropped.
   */
  async insert({ table, columns }: Target, lines: Buffer, token: string): Promise<void> {
    const format = "JSONCompactEachRow";
    await this.#run(async () => {
      if (this.#embedded) {
        // Through the client, the engine would first make the rows one string.
        const settings = { insert_deduplication_token: token };
        await this.#embedded.rawInsert({ table, columns, settings, format, values: lines });
        return;
      }
      const query = `INSERT INTO ${table} (${columns.join(", ")}) SETTINGS insert_deduplication_token = ${literal(token)} FORMAT ${format}`;
      const { stream } = await this.#client.exec({ query, values: Readable.from([lines]) });
      await finished(stream.resume());
    });
  }

  async close(): Promise<void> {
    await this.#lock.acquire("connection", () => this.#client.close());
  }

  /** An embedded query that waits for its connection holds one of Node's four threads, so they wait here instead. */
  #run<Outcome>(work: () => Promise<Outcome>): Promise<Outcome> {
    if (!this.#embedded) return work().catch(explainFailure);
    return this.#lock.acquire("connection", work);
  }
}

function* parsedLines<Row>(lines: Buffer): Generator<Row> {
  for (let start = 0; start < lines.length; ) {
    const end = lines.indexOf(NEWLINE, start) + 1 || lines.length;
    yield JSON.parse(lines.toString("utf8", start, end));
    start = end;
  }
}

/** Whether ClickHouse itself said no. chdb throws its own copy of the client's error class. */
export function isRefusal(error: unknown): error is Error {
  return error instanceof Error && "code" in error && /^\d+$/.test(String(error.code));
}

export class Unreachable extends HoldpointError {}

function explainFailure(error: unknown): never {
  if (isRefusal(error)) throw error;
  const cause = messageOf(error) || (error as NodeJS.ErrnoException).code;
  const next = "Check that it runs, and HOLDPOINT_CLICKHOUSE_URL with its credentials and TLS settings.";
  throw new Unreachable("unavailable", `Cannot reach ClickHouse: ${cause}. ${next}`);
}

function serverOptions(env: Environment): ClickHouseClientConfigOptions | undefined {
  const settings = readSettings(settingsSchema, env);
  if (!settings.HOLDPOINT_CLICKHOUSE_URL) return undefined;
  const { HOLDPOINT_CLICKHOUSE_TLS_CA: ca, HOLDPOINT_CLICKHOUSE_TLS_CERT: cert } = settings;
  const key = settings.HOLDPOINT_CLICKHOUSE_TLS_KEY;
  if ((cert || key) && !(ca && cert && key)) {
    const needed = "HOLDPOINT_CLICKHOUSE_TLS_CA, HOLDPOINT_CLICKHOUSE_TLS_CERT and HOLDPOINT_CLICKHOUSE_TLS_KEY";
    throw new HoldpointError("invalid_request", `A client certificate for ClickHouse needs all of ${needed}.`);
  }
  return {
    url: settings.HOLDPOINT_CLICKHOUSE_URL,
    username: settings.HOLDPOINT_CLICKHOUSE_USER,
    password: settings.HOLDPOINT_CLICKHOUSE_PASSWORD,
    tls: ca && (cert && key ? { ca_cert: ca, cert, key } : { ca_cert: ca }),
  };
}

/** A value for the query's own text. chdb runs one query with parameters at a time, on all connections together. */
export function literal(value: string): string {
  return `'${value.replace(/['\\]/g, "\\$&")}'`;
}

/** Parameters travel in the URL, which is too short for thousands of values. */
export function listLiteral(values: string[]): string {
  return `[${values.map(literal).join(",")}]`;
}
