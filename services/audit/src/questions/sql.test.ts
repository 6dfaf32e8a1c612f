import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { eventsOf } from "../../../../bench/audit/fleet.ts";
import { openRecord } from "../../../../test/support/audit-record.ts";

const record = await openRecord();
await record.add(eventsOf({ agent: "a", at: Date.now(), command: "file(x) -- SETTINGS", effects: [] }));
const path = join(record.stateDir, "scratch.csv");
const target = join(record.stateDir, "written.csv");
writeFileSync(path, "a\nplanted\n");
let connections = 0;
const listener = createServer((socket) => {
  connections++;
  socket.destroy();
});
await once(listener.listen(0, "127.0.0.1"), "listening");
const address = `127.0.0.1:${listener.address().port}`;
const sql = (query) => record.ask("sql", { query });

afterAll(() => {
  listener.close();
  return record.close();
});

test.each([
  `SELECT * FROM '${path}'`,
  `SELECT * FROM default.\`${path}\``,
  `SELECT * FROM "default"."${path}"`,
  `SELECT 'planted' IN default.\`${path}\``,
  `SELECT file('${path}')`,
  `SELECT \`\\x66ile\`('${path}')`,
  `SELECT "file"/**/('${path}')`,
  `SELECT arrayMap(file, ['${path}'])`,
  `SELECT * APPLY file FROM (SELECT '${path}')`,
  `SELECT * APPLY(x -> file(x)) FROM (SELECT '${path}')`,
  `SELECT * REPLACE (file(p) AS p) FROM (SELECT '${path}' AS p)`,
  `SELECT '\\'', file('${path}'), ''''`,
  `SELECT 1 AS \`'\`, file('${path}') AS \`''\``,
  `SELECT $$'$$, file('${path}') --'`,
  `SELECT throwIf(1, file('${path}'))`,
  `WITH x AS (SELECT * FROM file('${path}')) SELECT * FROM x`,
  `SELECT 'planted' IN file('${path}')`,
  `SELECT * FROM events JOIN file('${path}') AS f ON 1`,
  `SELECT * FROM view(SELECT file('${path}'))`,
  `SELECT * FROM eval('SELECT fi' || 'le(''${path}'')')`,
  `SELECT * FROM (EXPLAIN SELECT file('${path}'))`,
  `SELECT * FROM values('a String DEFAULT file(''${path}'')', 'x')`,
  `SELECT * FROM format(JSONEachRow, 'a String DEFAULT file(''${path}'')', '{}')`,
  `SELECT * FROM filesystem('${record.stateDir}')`,
  `SELECT * FROM merge('default', '.*')`,
  `SELECT catboostEvaluate('${path}', 1)`,
  `SELECT * FROM url('http://${address}/', CSV, 'a String')`,
  `SELECT * FROM remote('${address}', system.one)`,
  `SELECT * FROM mysql('${address}', 'd', 't', 'u', 'p')`,
  `SELECT * FROM \`http://${address}/a.csv\``,
  `SELECT hasColumnInTable('${address}', 'system', 'one', 'dummy')`,
  `SELECT 1 INTO OUTFILE '${target}'`,
  `SELECT 1 INTO OUTFILE '${path}' TRUNCATE`,
  `SELECT 1) INTO OUTFILE '${target}' --`,
  `SELECT 1; SELECT 2 INTO OUTFILE '${target}'`,
  `INSERT INTO FUNCTION file('${target}') SELECT 1`,
  `WITH 1 AS x INSERT INTO chain (seq) SELECT x`,
  "SELECT 1 SETTINGS max_execution_time = 0",
  "SELECT * FROM (SELECT 1 SETTINGS readonly = 0)",
  "SELECT 1 FORMAT CSV",
  "SET readonly = 0",
  "DROP TABLE chain",
  "ALTER TABLE chain DELETE WHERE 1",
])("refuses %s", async (query) => {
  const error = await sql(query).then(
    (rows) => expect.unreachable(JSON.stringify(rows)),
    (thrown) => thrown,
  );
  expect(["forbidden", "invalid_request"]).toContain(error.code);
  expect(error.message).not.toContain("a\nplanted");
  expect([connections, existsSync(target), readFileSync(path, "utf8")]).toEqual([0, false, "a\nplanted\n"]);
});

test("behind the check, the engine itself has no source, no write and a time limit", async () => {
  for (const source of [`file('${path}')`, `default.\`${path}\``, `url('http://${address}/', CSV, 'a String')`]) {
    await expect(record.writing.select(`SELECT * FROM ${source}`)).rejects.toThrow(/Not enough privileges/);
  }
  await expect(record.reading.command("TRUNCATE TABLE chain")).rejects.toThrow(/readonly|privileges/);
  await expect(record.reading.command("SET max_execution_time = 0")).rejects.toThrow(/readonly/);
  expect(await record.reading.one("SELECT getSetting('max_execution_time') AS limit")).toEqual({ limit: 20 });
});

test.each([
  ["select COUNT(*) as n from holdpoint.events; -- all", [{ n: 4 }]],
  ["SELECT count() AS n FROM proposals WHERE summary = 'file(x) -- SETTINGS'", [{ n: 1 }]],
  ["WITH t AS (SELECT number FROM numbers(3)) SELECT sum(number) - -1 AS `a b` FROM t", [{ "a b": 4 }]],
  ["SELECT type FROM events ORDER BY seq DESC LIMIT 2", [{ type: "ended" }, { type: "reported" }]],
  [
    "SELECT row_number() OVER (ORDER BY seq) AS n, CASE WHEN 1 THEN NULL END AS x FROM events LIMIT 1",
    [{ n: 1, x: null }],
  ],
  ["SELECT count() AS n FROM events WHERE time > now() - INTERVAL 1 DAY AND lower(type) LIKE 'pro%'", [{ n: 1 }]],
  ["SELECT CAST(substring('a12', 2) AS UInt8) AS n, left('ab', 1) AS l, '1'::Int8 AS c", [{ n: 12, l: "a", c: 1 }]],
  ["SELECT count() AS n FROM events AS e WHERE EXISTS (SELECT 1) AND e.agent NOT IN ('b')", [{ n: 4 }]],
])("runs %s", async (query, rows) => {
  expect(await sql(query)).toEqual(rows);
});

test("every documented view can be read", async () => {
  for (const view of ["events", "proposals", "decisions", "effects", "approvals", "votes", "alerts", "minutes"]) {
    const columns = await sql(`SELECT name FROM system.columns WHERE table = '${view}'`);
    expect(columns.length).toBeGreaterThan(3);
    await sql(`SELECT ${columns.map(({ name }) => name)} FROM ${view}`);
  }
});

test.each([
  "SELECT * FROM chain",
  "SELECT * FROM holdpoint.`chain`",
  'SELECT * FROM "holdpoint"."migrations"',
  "SELECT * FROM 'chain'",
  "SELECT 1 IN migrations",
  "SELECT in(1, migrations)",
  "SELECT (SELECT max(seq) FROM chain)",
  "SELECT * FROM events WHERE EXISTS (SELECT 1 FROM system.one)",
  "SELECT * FROM system . /**/ settings",
  "SELECT * FROM `system`.processes",
  "SELECT * FROM INFORMATION_SCHEMA.TABLES",
  "SELECT * FROM merge('holdpoint', '^c')",
  `SELECT file('${path}')`,
])("an analyst is refused %s", async (query) => {
  await expect(record.ask("sql", { query, viewsOnly: true })).rejects.toMatchObject({ code: "forbidden" });
});

test("an analyst reads the views, and may use those words as text", async () => {
  const query =
    "SELECT count() AS system FROM holdpoint.proposals AS p LEFT JOIN effects ON 1 WHERE p.summary != 'chain system.one'";
  expect(await record.ask("sql", { query, viewsOnly: true })).toEqual([{ system: 1 }]);
});

test("too many rows are refused, not cut short", async () => {
  await expect(sql("SELECT number FROM numbers(100001)")).rejects.toMatchObject({ code: "too_large" });
});
