import { type ClickHouseClient, ClickHouseError } from "@clickhouse/client";
import { HoldpointError, type Rows } from "#protocol";
import { select } from "./clickhouse.ts";

/** `readonly` comes last, since no setting can change after it. */
const LIMITS = { max_execution_time: 20, max_result_rows: "100000", max_memory_usage: "1000000000", readonly: "1" };

/** Read-only mode still lets these reach files and the network. */
const REACHES_OUT = /^\s*Function (file|catboostEvaluate|ai[A-Z]\w*)\b/im;
const HARMLESS_TABLE_FUNCTIONS = new Set(["numbers", "values", "generateSeries", "generate_series"]);

/** Runs analysts' queries on a connection of its own, which nothing else may use: limits stay on it for good. */
export class ReadOnlySql {
  readonly #client: ClickHouseClient;
  #limited?: Promise<unknown>;

  constructor(client: ClickHouseClient) {
    this.#client = client;
  }

  async run(text: string): Promise<Rows> {
    try {
      this.#limited ??= this.#client.command({ query: "SELECT 1", clickhouse_settings: LIMITS });
      await this.#limited;
      const query = await this.#asOneSelect(text);
      const result = await this.#client.query({ query, format: "JSONEachRow", clickhouse_settings: LIMITS });
      return await result.json();
    } catch (error) {
      if (!(error instanceof ClickHouseError)) throw error;
      throw new HoldpointError("invalid_request", `ClickHouse refused the query: ${error.message}`);
    }
  }

  /** ClickHouse's own parser does the reading. As a subquery, the text can be only a SELECT, with no output file. */
  async #asOneSelect(text: string): Promise<string> {
    const [parsed] = await select<{ query: string }>(this.#client, "SELECT formatQuery({text:String}) AS query", {
      text,
    });
    const query = `SELECT * FROM (\n${parsed?.query}\n)`;
    const explained = await select<{ explain: string }>(this.#client, `EXPLAIN AST ${query}`).catch(() => {
      throw new HoldpointError("invalid_request", "Only one SELECT can be run, with no FORMAT or INTO OUTFILE clause.");
    });
    const tree = explained.map((row) => row.explain).join("\n");
    const tableFunctions = [...tree.matchAll(/^\s*TableExpression .*\n\s*Function (\S+)/gm)].map(
      (match) => match[1] ?? "",
    );
    const refused = REACHES_OUT.exec(tree)?.[1] ?? tableFunctions.find((name) => !HARMLESS_TABLE_FUNCTIONS.has(name));
    if (refused)
      throw new HoldpointError("forbidden", `${refused}() reaches beyond the audit tables. Query those only.`);
    return query;
  }
}
