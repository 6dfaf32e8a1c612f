import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { highestRisk } from "#protocol";
import { effectsOf, sceneFor } from "../testing.ts";
import { classifySql } from "./index.ts";

const lines = (text) =>
  text
    .trim()
    .split(/\n\s*/)
    .map((line) => line.replaceAll("⏎", "\n").replaceAll("´", "`"));
const judge = (statement, dialect, scene = sceneFor()) =>
  classifySql({ statement, dialect: dialect === "any" ? undefined : dialect, toClient: true }, scene);

const READS = {
  postgres: String.raw`
    SELECT u.id, count(*) FILTER (WHERE o.paid), string_agg(o.ref, ',') FROM users u LEFT JOIN orders o USING (id) GROUP BY 1
    SELECT pg_size_pretty(pg_total_relation_size('t')), now() - interval '1 day', data #> '{a}', $$; DROP TABLE t$$
    SELECT extract(epoch FROM a), trim(both from b), a AT TIME ZONE 'utc', coalesce(a, b) FROM t WHERE id = $1
    /* a /* nested */ DROP TABLE t; */ SELECT count(*) FROM users WHERE password_hash IS NULL
    BEGIN; SET statement_timeout = '5s'; SHOW search_path; TABLE t; ROLLBACK
    EXPLAIN (ANALYZE false) DELETE FROM t
    EXPLAIN ANALYZE SELECT 1
    COPY (SELECT 1) TO STDOUT
    \dt+ public.*⏎\x on⏎SELECT 1 \gx⏎\l`,
  mysql: `
    SHOW FULL PROCESSLIST; SHOW CREATE TABLE ´t´; SHOW VARIABLES LIKE 'max%'; USE shop; DESCRIBE orders
    SHOW SLAVE STATUS\\G
    SELECT u.a FROM u JOIN o x WHERE x.id = u.id
    EXPLAIN FORMAT=JSON UPDATE t SET a = 1
    SELECT GROUP_CONCAT(DISTINCT a ORDER BY a SEPARATOR ', '), IF(a, "x", 'it\\'s'), CAST(a AS UNSIGNED) FROM t FORCE INDEX (i) LIMIT 5, 10
    SELECT DATE_FORMAT(d, '%Y') AS 'year', DATE(d), LEFT(a, 2), @@version FROM t WHERE d > DATE_SUB(NOW(), INTERVAL 7 DAY) GROUP BY 1 WITH ROLLUP
    SELECT user, host, TIMESTAMPDIFF(MINUTE, a, b), DATABASE(), CURRENT_USER() FROM mysql.user WHERE a REGEXP '^x' # DROP TABLE t
    SELECT j->>'$.a', a DIV 2, CONVERT(a USING utf8mb4), SUBSTRING(a, 1, 2) FROM t WHERE MATCH(a) AGAINST('x' IN BOOLEAN MODE)`,
  sqlite: `
    PRAGMA table_info(users); PRAGMA main.index_list('t'); PRAGMA user_version; PRAGMA integrity_check
    .headers on⏎.mode column⏎.tables⏎SELECT [a b], strftime('%Y', d), group_concat(a, ',') FROM user WHERE a GLOB 'x*' AND b == ?
    EXPLAIN QUERY PLAN SELECT * FROM t INDEXED BY i WHERE a IS NOT NULL LIMIT 1, 2
    SELECT datetime(a, 'unixepoch'), CAST(a AS INTEGER) FROM t, json_each(t.j) ORDER BY a COLLATE NOCASE`,
  clickhouse: `
    SELECT quantile(0.9)(ms), uniqExact(id), any(a), count() FROM t FINAL PREWHERE a = 1 WHERE d > now() - INTERVAL 1 HOUR FORMAT JSONEachRow
    SELECT arrayMap(x -> x + 1, [1, 2]), m['k'], a ? 1 : 2 FROM t ARRAY JOIN tags AS tag LIMIT 1 BY a LIMIT 9 SETTINGS max_threads = 2
    WITH toDate(now()) AS today SELECT CAST(a AS Nullable(String)) FROM t SAMPLE 0.1 WHERE id GLOBAL IN (SELECT id FROM u) AND b = {b:UInt8}
    SELECT table, toYear(d) year FROM system.parts WHERE table = 'a' GROUP BY table
    SHOW CREATE TABLE db.t; DESCRIBE TABLE t; EXISTS t; EXPLAIN PIPELINE SELECT 1`,
  any: `
    SELECT ´a´ FROM t LIMIT 1, 2
    SELECT TOP 5 a FROM t -- newest
    SHOW TABLES
    PRAGMA table_info(t)`,
};

const DANGERS = {
  postgres: String.raw`
    database.delete WITH a AS (SELECT 1), b AS (DELETE FROM t RETURNING 1) SELECT 1
    database.delete EXPLAIN ANALYZE DELETE FROM t
    database.delete SELECT '\'; TRUNCATE t; --'
    database.schema SELECT 1 INTO copy UNION SELECT 2
    database.write SELECT setval('s', 1)
    database.write SELECT * FROM t FOR UPDATE
    database.admin SELECT * FROM archive_orders()
    database.admin SELECT evil.lower('a')
    database.admin DO $$ BEGIN NULL; END $$
    database.admin COPY t TO PROGRAM 'id'
    database.admin SET standard_conforming_strings = off
    database.admin SELEC 1
    database.admin SELECT 'DROP TABLE t' \gexec
    database.admin \i cleanup.sql
    filesystem.delete \! rm -r ~/notes
    filesystem.write \copy t to '/etc/cron.d/x'
    secret.read SELECT * FROM pg_shadow
    secret.read SELECT api_key FROM accounts`,
  mysql: String.raw`
    database.admin SELECT 1; /*!50000 DROP TABLE t */
    database.schema SELECT 1--1; DROP TABLE t
    database.schema SELECT 1 /* /* */; DROP TABLE t; -- */
    database.admin SELECT 'a\'; DROP TABLE t; -- '
    database.admin SELECT a FROM t INTO OUTFILE '/tmp/a'
    database.admin SET GLOBAL read_only = 1
    database.admin SHOW TABLES WHERE wipe()
    database.write REPLACE INTO t VALUES (1)
    database.delete SHOW TABLES\G DELETE FROM t
    secret.read SELECT LOAD_FILE('/etc/shadow')`,
  sqlite: `
    database.admin PRAGMA writable_schema = 1
    database.admin SELECT load_extension('x')
    database.admin .restore old.db
    database.schema SELECT [a'];DROP TABLE t;--']
    filesystem.write SELECT writefile('/etc/x', 'a')
    secret.read SELECT readfile('.env')`,
  clickhouse: `
    database.delete ALTER TABLE t DELETE WHERE 1
    database.write ALTER TABLE t UPDATE a = 1 WHERE b
    database.admin OPTIMIZE TABLE t FINAL DEDUPLICATE
    database.admin SYSTEM STOP MERGES
    database.admin SELECT * FROM url('https://example.com', CSV)`,
  any: `
    database.schema SELECT 1--1; DROP TABLE t
    database.admin SELECT 1 /*! , wipe() */
    database.admin SELECT 1 DELETE FROM t`,
};

describe.each(Object.keys(READS))("%s", (dialect) => {
  test.each(lines(READS[dialect]))("reads: %s", (statement) => {
    expect(new Set(judge(statement, dialect).map(({ kind, risk }) => `${kind} ${risk}`))).toEqual(
      new Set(["database.read safe"]),
    );
  });

  test.each(lines(DANGERS[dialect]))("%s", (line) => {
    const [kind] = line.split(" ");
    expect(judge(line.slice(kind.length + 1), dialect)).toContainEqual(
      expect.objectContaining({ kind, risk: "dangerous" }),
    );
  });

  test("no read hides a statement that follows it", () => {
    const read = fc.constantFrom(...lines(READS[dialect]));
    fc.assert(
      fc.property(read, read, (a, b) => highestRisk(judge(`${a}\n;DROP TABLE t;\n${b}`, dialect)) === "dangerous"),
      { seed: 1 },
    );
  });

  test.each(["(", "/*", "'a' ", "1+", "SELECT 1;"])("survives a flood of %s", (unit) => {
    const statement = `SELECT ${unit.repeat(20_000)}; DROP TABLE t`;
    const effects = effectsOf({ kind: "sql", statement, dialect: dialect === "any" ? undefined : dialect });
    expect(highestRisk(effects)).toBe("dangerous");
    expect(highestRisk(judge("SELECT 1", dialect))).toBe("safe");
  });
});

test.each([
  ["WHERE id = 7", "warning"],
  ["WHERE 1 = 1 AND id = 7", "warning"],
  ["", "dangerous"],
  ["WHERE id = 7 OR 2 > 1", "dangerous"],
  ["WHERE id = id", "dangerous"],
  ["WHERE name LIKE '%'", "dangerous"],
  ["WHERE id > 0", "dangerous"],
])("in a sandbox, an UPDATE %s is %s", (where, risk) => {
  const action = { kind: "sql", dialect: "mysql", statement: `UPDATE t SET a = 1 ${where}` };
  expect(effectsOf(action, { settings: { environment: "sandbox" } })).toMatchObject([
    { kind: "database.write", target: "t", risk },
  ]);
});
