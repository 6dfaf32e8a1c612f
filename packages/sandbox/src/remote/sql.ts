import type { Client } from "pg";
import { type ActionOf, type Effect, HoldpointError, rowsIn } from "#protocol";
import type { Ran, Run } from "../job.ts";
import { bounded } from "./bounded.ts";
import { changedTables, countRows, emptiedSince, tableFiles } from "./row-counts.ts";
import { type CommandTag, rowEffects } from "./row-effects.ts";

export interface SqlRun extends Run {
  url: string;
  password?: string;
  /** What the statement was predicted to do. If these only read, it runs read-only. */
  effects: Effect[];
  /** Asked with the counted rows, while the transaction is open. */
  mayCommit(measured: Effect[]): Promise<boolean>;
}

const BATCH_ROWS = 500;
const CONNECT_MS = 10_000;

/** Makes a server of version 14 or later notice that a cancelled run has hung up. */
const NOTICE_HANG_UP =
  "SELECT set_config(name, '200', false) FROM pg_catalog.pg_settings WHERE name = 'client_connection_check_interval'";

/** These give a table a new file that holds its rows still. */
const REWRITES = /^(ALTER|CLUSTER)/;

/** Runs one statement in a transaction, and prints each row as a line of JSON, in the server's own spelling. */
export async function runSql(action: ActionOf<"sql">, run: SqlRun): Promise<Ran> {
  if ((action.dialect ?? "postgres") !== "postgres") {
    throw new HoldpointError("invalid_request", "The executor runs SQL only on PostgreSQL. Send it without `execute`.");
  }
  const readOnly = run.effects.every(({ kind }) => kind.endsWith(".read"));
  return bounded(run, async (print, signal) => {
    const client = await newClient(run);
    const hangUp = (): void => void client.connection.stream.destroy();
    signal.addEventListener("abort", hangUp);
    try {
      await client.connect();
      await client.query(`${NOTICE_HANG_UP}; BEGIN ${readOnly ? "READ ONLY" : ""}`);
      const execute = async (): Promise<CommandTag> => {
        const tag = await stream(client, action.statement, (text) => print("stdout", text));
        signal.throwIfAborted();
        return tag;
      };
      if (readOnly) return await execute().then(() => 0);
      const { command, measured } = await measure(client, execute, run.effects);
      const commits = measured.length === 0 || (await run.mayCommit(measured));
      await client.query(commits ? "COMMIT" : "ROLLBACK");
      const rows = rowsIn(measured);
      print("stderr", `${command}: ${rows} ${rows === 1 ? "row" : "rows"} ${commits ? "changed" : "rolled back"}\n`);
      return commits ? 0 : 1;
    } finally {
      signal.removeEventListener("abort", hangUp);
      await client.end();
    }
  });
}

/** Does the write, and leaves its transaction open. */
async function measure(
  client: Client,
  execute: () => Promise<CommandTag>,
  predicted: Effect[],
): Promise<{ command: string; measured: Effect[] }> {
  const files = await tableFiles(client);
  const tag = await execute();
  let emptied = REWRITES.test(tag.command) ? [] : await emptiedSince(client, files);
  if (tag.command === "TRUNCATE") {
    // Only running it shows which tables it reaches, and only taking it back shows their rows.
    await client.query("ROLLBACK; BEGIN");
    emptied = await countRows(client, emptied);
    await execute();
  }
  await client.query("SET CONSTRAINTS ALL IMMEDIATE");
  return { command: tag.command, measured: rowEffects(await changedTables(client, emptied), tag, predicted) };
}

async function newClient({ url, password = "", limits }: SqlRun): Promise<Client> {
  const { default: pg } = await import("pg");
  const address = new URL(url);
  // The driver lets the URL overrule a password that is given beside it.
  if (password) address.searchParams.set("password", password);
  const client = new pg.Client({
    connectionString: address.href,
    application_name: "holdpoint",
    connectionTimeoutMillis: CONNECT_MS,
    statement_timeout: Math.ceil(limits.seconds * 1000) + 1000,
  });
  // A lost connection also fails the query in hand, which reports it.
  return client.on("error", () => {});
}

/** A cursor uses the extended protocol, which takes one statement only, so none can commit and carry on. */
async function stream(client: Client, statement: string, print: (text: string) => void): Promise<CommandTag> {
  const { default: Cursor } = await import("pg-cursor");
  const asText = { getTypeParser: () => String };
  const cursor = client.query(new Cursor(statement, [], { types: asText }));
  return new Promise((resolve, reject) => {
    const read = (): void =>
      cursor.read(BATCH_ROWS, (error, rows, result) => {
        if (error) return reject(explained(error));
        print(rows.map((row) => `${JSON.stringify(row)}\n`).join(""));
        if (rows.length === BATCH_ROWS && !result?.command) read();
        else resolve({ command: result?.command ?? "", count: result?.rowCount ?? 0 });
      });
    read();
  });
}

function explained(error: Error): Error {
  if (!error.message.includes("multiple commands")) return error;
  return new HoldpointError(
    "invalid_request",
    "The executor runs one SQL statement at a time. Propose each by itself.",
  );
}
