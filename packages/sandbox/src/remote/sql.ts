import type { Client } from "pg";
import { type ActionOf, HoldpointError } from "#protocol";
import type { Ran, Run } from "../job.ts";
import { bounded } from "./bounded.ts";

export interface SqlRun extends Run {
  url: string;
  password?: string;
  readOnly: boolean;
  maxRows: number;
}

const BATCH_ROWS = 500;
const CONNECT_MS = 10_000;

/** The server's own count, which takes in cascades, triggers and writes inside WITH. */
const ROWS_TOUCHED =
  "SELECT coalesce(sum(n_tup_ins + n_tup_upd + n_tup_del), 0) AS rows FROM pg_catalog.pg_stat_xact_user_tables";

/** Makes a server of version 14 or later notice that a cancelled run has hung up. */
const NOTICE_HANG_UP =
  "SELECT set_config(name, '200', false) FROM pg_catalog.pg_settings WHERE name = 'client_connection_check_interval'";

/**
 * Runs one statement in a transaction, and prints each row as a line of JSON, in the server's own spelling.
 * `excessRows` is set when it touched more than `maxRows` and was rolled back.
 */
export async function runSql(action: ActionOf<"sql">, run: SqlRun): Promise<Ran & { excessRows?: number }> {
  if ((action.dialect ?? "postgres") !== "postgres") {
    throw new HoldpointError("invalid_request", "The executor runs SQL only on PostgreSQL. Send it without `execute`.");
  }
  let excessRows: number | undefined;
  const ran = await bounded(run, async (print, signal) => {
    const client = await newClient(run);
    const hangUp = (): void => void client.connection.stream.destroy();
    signal.addEventListener("abort", hangUp);
    try {
      await client.connect();
      await client.query(`${NOTICE_HANG_UP}; BEGIN ${run.readOnly ? "READ ONLY" : ""}`);
      const { command, count } = await stream(client, action.statement, (text) => print("stdout", text));
      signal.throwIfAborted();
      if (run.readOnly) return 0;
      await client.query("SET CONSTRAINTS ALL IMMEDIATE");
      const counted = Number((await client.query(ROWS_TOUCHED)).rows[0].rows);
      const touched = Math.max(counted, /^(INSERT|UPDATE|DELETE|MERGE)$/.test(command) ? count : 0);
      if (touched > run.maxRows) excessRows = touched;
      await client.query(excessRows ? "ROLLBACK" : "COMMIT");
      print(
        "stderr",
        `${command}: ${touched} ${touched === 1 ? "row" : "rows"} ${excessRows ? "rolled back" : "changed"}\n`,
      );
      return excessRows ? 1 : 0;
    } finally {
      signal.removeEventListener("abort", hangUp);
      await client.end();
    }
  });
  return { ...ran, excessRows };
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
async function stream(
  client: Client,
  statement: string,
  print: (text: string) => void,
): Promise<{ command: string; count: number }> {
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
