import { once } from "node:events";
import { createServer } from "node:http";
import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from "vitest";
import { classify, defaultClassifierSettings } from "#effects";
import { startPostgres, withoutPostgres } from "../../../../test/support/postgres.ts";
import { CODE, LIMITS } from "../../../../test/support/sandbox.ts";
import { runHttp } from "./http.ts";
import { Secrets } from "./secrets.ts";
import { runSql } from "./sql.ts";

const run = { limits: LIMITS, signal: new AbortController().signal, secrets: [] };

describe("secrets", () => {
  const bindings = {
    cli: { from_env: "A", programs: ["gh"], variable: "GH_TOKEN", agents: ["coder"] },
    fetcher: { from_env: "B", programs: ["curl"], hosts: ["api.example.com"], variable: "KEY" },
    api: { from_env: "C", hosts: ["*.example.com"], header: "x-key" },
    unset: { from_env: "D", databases: ["shop"] },
  };
  const secrets = (agent = "coder") => new Secrets(bindings, { A: "a", B: "b", C: "c\n" }, agent);
  const given = (effects, agent?) =>
    secrets(agent).forCommand(effects.map((each) => ({ ...CODE[0], ...each }))).variables;

  it("go only to a command whose every program and host is bound", () => {
    expect(given([{ program: "cd" }, { program: "gh" }])).toEqual({ GH_TOKEN: "a" });
    expect(given([{ program: "gh" }, { program: "env" }])).toEqual({});
    expect(given([{ program: "gh" }], "other")).toEqual({});
    expect(given([{ program: "curl", network: true, host: "api.example.com" }])).toEqual({ KEY: "b" });
    expect(given([{ program: "curl", network: true }])).toEqual({});
    expect(given([])).toEqual({});
  });

  it("go only to their hosts, and only encrypted", () => {
    const urls = [
      "https://api.example.com",
      "http://api.example.com",
      "https://notexample.com",
      "https://a.example.com:8443",
    ];
    expect(urls.map((url) => secrets().forUrl(new URL(url)))).toEqual([{ "x-key": "c" }, {}, {}, {}]);
  });

  it("fail by name when they have no value", () => {
    expect(() => secrets().forDatabase("shop")).toThrow("The secret unset has no value");
  });
});

describe("HTTP", () => {
  async function serve(handler) {
    const server = createServer(handler).listen(0, "127.0.0.1");
    await once(server, "listening");
    onTestFinished(() => void server.close().closeAllConnections());
    return `http://127.0.0.1:${server.address().port}/`;
  }
  const request = (action, more = {}) =>
    runHttp(
      { kind: "http", method: "GET", ...action },
      { ...run, credentials: () => ({}), objectTo: async () => undefined, ...more },
    );

  it("judges each redirect, and carries no credential to another origin", async () => {
    const second = await serve(({ method, headers }, reply) =>
      reply.end(`${method} ${headers.authorization} ${headers["x-key"]}`),
    );
    const url = await serve((_request, reply) => reply.writeHead(303, { location: second }).end());
    const action = { url, method: "POST", body: "x", headers: { authorization: "mine" } };
    const credentials = ({ href }) => (href === url ? { "x-key": "bound" } : {});
    expect((await request(action, { credentials })).result.stdout).toBe("GET undefined undefined");
    expect((await request(action, { objectTo: async (next) => `Not ${next.url}` })).result).toMatchObject({
      exitCode: 1,
      stdout: "",
      notes: [`The redirect was not followed. Not ${second}`],
    });
  });

  it("ends at the time and size limits", async () => {
    const silent = await serve(() => {});
    const large = await serve((_request, reply) => reply.end(Buffer.alloc(2 ** 20)));
    expect((await request({ url: silent }, { limits: { ...LIMITS, seconds: 0.1 } })).limit).toBe("time");
    expect((await request({ url: large }, { limits: { ...LIMITS, outputBytes: 1000 } })).limit).toBe("output");
    await expect(request({ url: "data:,x" })).rejects.toThrow("http or https");
  });
});

describe.skipIf(withoutPostgres)("SQL on PostgreSQL", () => {
  let postgres: Awaited<ReturnType<typeof startPostgres>>;
  beforeAll(async () => {
    postgres = await startPostgres("p@ss word");
    await postgres.query(`CREATE TABLE orders (id int PRIMARY KEY); INSERT INTO orders SELECT generate_series(1, 1000);
      CREATE TABLE items (of int REFERENCES orders ON DELETE CASCADE); INSERT INTO items SELECT 1 FROM generate_series(1, 50);
      CREATE SCHEMA old; CREATE TABLE old.logs (day int) PARTITION BY RANGE (day);
      CREATE TABLE early PARTITION OF old.logs FOR VALUES FROM (0) TO (10); CREATE TABLE late PARTITION OF old.logs DEFAULT;
      INSERT INTO old.logs SELECT generate_series(1, 30)`);
  }, 60_000);
  afterAll(() => postgres?.stop());
  const sql = (statement, more = {}) => {
    const action = { kind: "sql", statement };
    const effects = classify(action, {}, {}, defaultClassifierSettings);
    const mayCommit = async () => true;
    return runSql(action, { ...run, url: postgres.url, password: "p@ss word", effects, mayCommit, ...more });
  };
  const counted = async (statement) => {
    const mayCommit = vi.fn(async () => false);
    expect((await sql(statement, { mayCommit })).result).toMatchObject({
      exitCode: 1,
      stderr: expect.stringContaining("rolled back"),
    });
    return mayCommit.mock.calls[0][0].map(({ kind, target, count }) => `${kind.slice(9)} ${target} ${count}`).sort();
  };
  const orders = async () => Number((await postgres.query("SELECT count(*) FROM orders"))[0].count);

  it("runs a read read-only", async () => {
    const { result } = await sql("SELECT id, NULL AS note FROM orders ORDER BY id");
    expect(result.stdout.split("\n")).toHaveLength(1001);
    expect(result.stdout).toMatch(/^\{"id":"1","note":null\}\n/);
    expect((await sql("DELETE FROM orders", { effects: [] })).result.stderr).toContain("read-only transaction");
  });

  it.each([
    ["DELETE FROM orders WHERE id > 100", ["delete orders 900"]],
    ["DELETE FROM public.orders WHERE id = 1", ["delete items 50", "delete public.orders 1"]],
    ["UPDATE items SET of = 2", ["write items 50"]],
    [
      "WITH gone AS (DELETE FROM orders WHERE id > 100 RETURNING id) INSERT INTO items SELECT 1 FROM gone LIMIT 7",
      ["delete orders 900", "write items 7"],
    ],
    ["DO $$ BEGIN DELETE FROM orders WHERE id > 100; END $$", ["delete orders 900"]],
    ["DELETE FROM old.logs WHERE day > 5", ["delete old.logs 25"]],
    ["DELETE FROM early WHERE day > 5", ["delete early 4"]],
    ["TRUNCATE orders CASCADE", ["delete items 50", "delete orders 1000"]],
    ["TRUNCATE old.logs", ["delete old.logs 30"]],
  ])("counts by table and kind, and rolls back: %s", async (statement, effects) => {
    expect(await counted(statement)).toEqual(effects);
    expect(await orders()).toBe(1000);
  });

  it("takes the server's estimate for a table that a routine truncates", async () => {
    const estimate = async () => (await postgres.query("SELECT pg_stat_get_live_tuples('items'::regclass) AS n"))[0].n;
    await expect.poll(estimate, { timeout: 30_000 }).toBe("50");
    expect(await counted("DO $$ BEGIN TRUNCATE items; END $$")).toEqual(["delete items 50"]);
  });

  it("counts no deletion for a table that is rewritten, and asks about nothing where no row changed", async () => {
    for (const statement of ["ALTER TABLE items ALTER of TYPE bigint", "DELETE FROM orders WHERE id < 0"]) {
      expect((await sql(statement, { mayCommit: () => expect.unreachable() })).result.exitCode).toBe(0);
    }
  });

  it("commits nothing when the question fails", async () => {
    const { result } = await sql("DELETE FROM orders", { mayCommit: () => Promise.reject(new Error("No answer")) });
    expect([result.exitCode, await orders()]).toEqual([1, 1000]);
  });

  it("lets no statement leave its transaction, or outlast its time", async () => {
    await expect(sql("COMMIT; DELETE FROM orders")).rejects.toThrow("one SQL statement at a time");
    expect((await sql("SELECT pg_sleep(30)", { limits: { ...LIMITS, seconds: 0.3 } })).limit).toBe("time");
    expect(await orders()).toBe(1000);
  });

  it("commits a write that it may", async () => {
    expect((await sql("DELETE FROM orders WHERE id > 995")).result).toMatchObject({
      exitCode: 0,
      stderr: "DELETE: 5 rows changed\n",
    });
    expect(await orders()).toBe(995);
  });
});
