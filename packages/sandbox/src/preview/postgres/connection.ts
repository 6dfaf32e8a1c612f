import type { Client, FieldDef } from "pg";
import type { Database } from "../system.ts";

export type Row = (string | null)[];

export interface Tag {
  command: string;
  count: number;
}

const CONNECT_MS = 10_000;
const BATCH = { first: 8, most: 5000, characters: 2 * 2 ** 20 };
const AS_TEXT = { getTypeParser: () => String };

/** Makes a server of version 14 or later notice that a cancelled run has hung up. */
const NOTICE_HANG_UP =
  "SELECT set_config(name, '200', false) FROM pg_catalog.pg_settings WHERE name = 'client_connection_check_interval'";

/** Every session spells a value alike, and so that it can be read back exactly. */
export const PLAIN_SPELLING = `SET LOCAL datestyle = ISO; SET LOCAL intervalstyle = postgres; SET LOCAL timezone = UTC;
  SET LOCAL extra_float_digits = 3; SET LOCAL bytea_output = hex`;

export const quoted = (name: string): string => `"${name.replaceAll('"', '""')}"`;

/** The server's code for an error, where it came from the server. */
export const sqlStateOf = (error: unknown): string | undefined =>
  error instanceof Error && "severity" in error && "code" in error ? String(error.code) : undefined;

/** As many rows as should fit in a batch, going by the last. */
function nextBatch(rows: Row[]): number {
  const characters = rows.reduce((sum, row) => row.reduce((more, value) => more + (value?.length ?? 0) + 8, sum), 1);
  return Math.max(1, Math.min(BATCH.most, rows.length * 8, Math.floor((BATCH.characters * rows.length) / characters)));
}

export class Connection {
  readonly #client: Client;
  readonly #close: () => void;
  #cursors = 0;

  private constructor(client: Client, close: () => void) {
    [this.#client, this.#close] = [client, close];
  }

  /** The signal hangs up, which rolls back. */
  static async open(database: Database, signal: AbortSignal, seconds: number): Promise<Connection> {
    const { default: pg } = await import("pg");
    const [address, password] = [new URL(database.url), database.password()];
    // The driver lets the URL overrule a password that is given beside it.
    if (password) address.searchParams.set("password", password);
    const client = new pg.Client({
      connectionString: address.href,
      application_name: "holdpoint",
      connectionTimeoutMillis: CONNECT_MS,
      statement_timeout: Math.ceil(seconds * 1000) + 1000,
      idle_in_transaction_session_timeout: Math.ceil(seconds * 1000) + 1000,
    });
    // A lost connection also fails the query in hand, which reports it.
    client.on("error", () => {});
    const hangUp = (): void => void client.connection.stream.destroy();
    signal.throwIfAborted();
    signal.addEventListener("abort", hangUp);
    const connection = new Connection(client, () => signal.removeEventListener("abort", hangUp));
    try {
      await client.connect();
      await client.query(NOTICE_HANG_UP);
      return connection;
    } catch (error) {
      await connection.close();
      throw error;
    }
  }

  async run(text: string): Promise<void> {
    await this.#client.query(text);
  }

  async rows<Fields>(text: string, ...values: unknown[]): Promise<Fields[]> {
    return (await this.#client.query(text, values)).rows;
  }

  async value<Value>(text: string, ...values: unknown[]): Promise<Value> {
    return (await this.#client.query({ text, values, rowMode: "array" })).rows[0]?.[0];
  }

  /** A query's rows in the server's own spelling, a bounded batch at a time. Other queries may come between. */
  async *batches(query: string): AsyncGenerator<Row[]> {
    const name = `holdpoint_${this.#cursors++}`;
    await this.run(`DECLARE ${name} NO SCROLL CURSOR FOR ${query}`);
    for (let size = BATCH.first; ; ) {
      const { rows } = await this.#client.query<Row>({
        text: `FETCH ${size} FROM ${name}`,
        rowMode: "array",
        types: AS_TEXT,
      });
      if (rows.length > 0) yield rows;
      if (rows.length < size) return await this.run(`CLOSE ${name}`);
      size = nextBatch(rows);
    }
  }

  /** Runs one of the action's own. The extended protocol takes one statement only, so none can commit and carry on. */
  async statement(text: string, values: unknown[], onRows: (rows: Row[], fields: FieldDef[]) => void): Promise<Tag> {
    const { default: Cursor } = await import("pg-cursor");
    const cursor = this.#client.query(new Cursor<Row>(text, values, { types: AS_TEXT, rowMode: "array" }));
    return new Promise((resolve, reject) => {
      const read = (size: number): void =>
        cursor.read(size, (error, rows, result) => {
          if (error) return reject(error);
          if (result?.fields.length) onRows(rows, result.fields);
          if (rows.length === size && !result?.command) read(nextBatch(rows));
          else resolve({ command: result?.command ?? "", count: result?.rowCount ?? 0 });
        });
      read(BATCH.first);
    });
  }

  async close(): Promise<void> {
    this.#close();
    await this.#client.end();
  }
}
