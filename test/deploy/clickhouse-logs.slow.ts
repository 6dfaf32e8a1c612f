// The embedded engine makes no log tables. But it knows which ones a server can make, and it reads the same settings.
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { Session } from "chdb";
import { beforeAll, expect, test } from "vitest";

const FILE = "deploy/clickhouse/logs.xml";
const config = readFileSync(FILE, "utf8");
let engine: Session;

beforeAll(() => {
  const folder = mkdtempSync(join(tmpdir(), "holdpoint-logs-"));
  engine = new Session(folder, { connectionArgs: [`--config-file=${FILE}`] });
  return () => {
    engine.close();
    rmSync(folder, { recursive: true });
  };
});

/** No query lists them, so every name in the library that could be one is tried. */
function logTables() {
  const addon = Object.keys(createRequire(import.meta.url).cache).find((path) => path.endsWith("chdb_node.node"));
  const library = readFileSync(join(dirname(addon), "libchdb.so"));
  const names = new Set<string>();
  for (const ending of ["_log", "_queue"]) {
    for (let at = library.indexOf(ending); at >= 0; at = library.indexOf(ending, at + 1)) {
      const words = /[a-z0-9_]*$/.exec(library.toString("latin1", at - 60, at))[0].split("_");
      for (const from of words.keys()) names.add(words.slice(from).join("_") + ending);
    }
  }
  return [...names].filter((name) => {
    // The command also takes these prefixes, for the same tables.
    if (/^(_|system_)/.test(name)) return false;
    try {
      engine.query(`SYSTEM FLUSH LOGS \`${name}\``);
      return true;
    } catch {
      return false;
    }
  });
}

test("every log table that ClickHouse has is turned off, but for the query log", () => {
  const removed = [...config.matchAll(/<(\w+) remove="remove"\/>/g)].map(([, name]) => name);
  expect([...removed, "query_log"].sort()).toEqual(logTables().sort());
});

test("the query log's expiry drops what is over 30 days old", () => {
  const [, ttl] = /<query_log>\s*<ttl>(.*)<\/ttl>/.exec(config);
  engine.query(`CREATE TABLE log (event_date Date) ENGINE = MergeTree ORDER BY event_date TTL ${ttl}`);
  engine.query("INSERT INTO log VALUES (today() - 31), (today() - 28)");
  engine.query("OPTIMIZE TABLE log FINAL");
  expect(engine.query("SELECT today() - event_date FROM log")).toBe("28\n");
});

test("the log files are bounded", () => {
  const query = "SELECT value FROM system.server_settings WHERE name IN ('logger.count', 'logger.size') ORDER BY name";
  expect(engine.query(query, "TSV")).toBe("3\n100M\n");
});
