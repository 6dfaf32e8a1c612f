import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { Session } from "chdb";

const NOT_SETTINGS =
  /^(query|query_id|database|default_format|param_.*|wait_end_of_query|send_progress_in_http_headers|http_.*)$/;

/**
 * Stands in for a ClickHouse server: its HTTP interface, in front of the real engine. As on a server, each request
 * has its own settings. It has no users, grants, TLS or replication.
 */
export class ClickHouseFront {
  readonly engine: Session;
  /** "down" drops every request. "forgetful" carries an insert out and then drops its reply. */
  state: "up" | "down" | "forgetful" = "up";
  lostReplies = 0;
  password = "front-password";
  readonly #server = createServer((request, response) => void this.#serve(request, response));

  constructor(path: string) {
    this.engine = new Session(path);
  }

  async listen(port = 0, host = "127.0.0.1") {
    await once(this.#server.listen(port, host), "listening");
    return {
      HOLDPOINT_CLICKHOUSE_URL: `http://127.0.0.1:${this.#server.address().port}`,
      HOLDPOINT_CLICKHOUSE_USER: "holdpoint",
      HOLDPOINT_CLICKHOUSE_PASSWORD: this.password,
    };
  }

  async #serve(request, response) {
    const body = await text(request).catch(() => undefined);
    if (body === undefined || this.state === "down") return request.socket.destroy();
    if (request.url === "/ping") return response.end("Ok.\n");
    if (request.headers.authorization !== `Basic ${btoa(`holdpoint:${this.password}`)}`) {
      return response.writeHead(403).end("Code: 516. DB::Exception: Authentication failed. (AUTHENTICATION_FAILED)");
    }
    const given = [...new URL(request.url, "http://front").searchParams];
    const { query = "", database, default_format: format = "TabSeparated" } = Object.fromEntries(given);
    const session = new Session(this.engine.path);
    try {
      if (database) session.query(`USE ${database}`);
      const settings = given.filter(([name]) => !NOT_SETTINGS.test(name));
      if (settings.length > 0) session.query(`SET ${settings.map(([name, value]) => `${name} = '${value}'`)}`);
      // Parameters arrive in ClickHouse's escaped text form, which is also what the engine binds.
      for (const [name, value] of given.filter(([each]) => each.startsWith("param_"))) {
        session.query(`SET ${name} = '${value.replace(/['\\]/g, "\\$&")}'`);
      }
      const result = await session.queryAsync(`${query}\n${body}`, { format });
      if (this.state === "forgetful" && query.startsWith("INSERT")) {
        this.lostReplies++;
        return request.socket.destroy();
      }
      response.end(result.bytes());
    } catch (error) {
      response.writeHead(500).end(error.message);
    } finally {
      session.close();
    }
  }

  close() {
    this.#server.close().closeAllConnections();
    this.engine.close();
  }
}
