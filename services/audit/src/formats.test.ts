// What has been released must stay readable. A change here needs a new migration or a new format version.
import { createHash, verify } from "node:crypto";
import { readFileSync } from "node:fs";
import { afterAll, expect, test } from "vitest";
import { openRecord } from "../../../test/support/audit-record.ts";
import { FIRST_MIGRATION } from "./clickhouse/migration-1.ts";

const record = await openRecord();
afterAll(() => record.close());
const sha256 = (text) => createHash("sha256").update(text).digest("hex");

test("the first migration does not change", () => {
  expect(sha256(FIRST_MIGRATION.join(";").replace(/\s+/g, " "))).toBe(
    "4a159f6ac3d74374406795329fc27588c458b1d50bfa2c1daa62965682d9c823",
  );
});

test("hashes, checkpoints and exports are as the docs describe them", async () => {
  const data = { kind: "k", message: 'é "\n' };
  const event = { version: 1, id: "e", time: "2026-01-02T03:04:05Z", agent: "a", type: "alert", data };
  const { signed } = await record.add([event], { time: "2026-01-02T03:04:06.000Z" });
  const hash = sha256(
    String.raw`["",1,"2026-01-02T03:04:06.000Z",1,"e","2026-01-02T03:04:05.000Z","alert","a","","","",{"kind":"k","message":"é \"\n"}]`,
  );
  expect(await record.lines("export")).toEqual([
    String.raw`{"seq":1,"recorded":"2026-01-02T03:04:06.000Z","version":1,"id":"e","time":"2026-01-02T03:04:05.000Z","type":"alert","agent":"a","proposal_id":"","session":"","trace_id":"","hash":"${hash}","previous":"","data":{"kind":"k","message":"é \"\n"}}`,
  ]);
  expect((await record.lines("export", { format: "csv" }))[0]).toBe(
    "\ufeffseq,time,recorded,type,agent,proposal_id,session,trace_id,id,version,data\r",
  );
  const [key] = (await record.ask("chain")).keys;
  const statement = Buffer.from(`holdpoint/1/checkpoint\n${signed.payload}`);
  expect(verify(null, statement, key, Buffer.from(signed.signature, "base64url"))).toBe(true);
});

test("every view's columns are in the docs", async () => {
  const docs = readFileSync("docs/audit.md", "utf8");
  const views = await record.writing.select(
    `SELECT table, groupArray(name) AS names FROM system.columns
    WHERE database = 'holdpoint' AND table NOT IN ('chain', 'migrations') GROUP BY table`,
  );
  expect(views.length).toBeGreaterThan(0);
  for (const { table, names } of views) {
    const row = docs.split("\n").find((line) => line.startsWith(`| \`${table}\` `)) ?? "";
    expect(
      names.filter((name) => !row.includes(`\`${name}\``)),
      table,
    ).toEqual([]);
  }
});

// The embedded engine cannot make users, so this is as near as it comes to running the file.
test("users.sql parses, and gives the service the grants under which these tests run", async () => {
  const file = readFileSync("deploy/clickhouse/users.sql", "utf8").replace(/^--.*/gm, "");
  const statements = [];
  for (const text of file
    .replace(/\{\w+:String\}/g, "'secret'")
    .split(/;\s*/)
    .filter(Boolean)) {
    statements.push((await record.writing.one("SELECT formatQuerySingleLine({text:String}) AS query", { text })).query);
  }
  const embedded = readFileSync(`${record.stateDir}/clickhouse/config.xml`, "utf8").match(/GRANT [^<]+/g);
  const granted = statements.filter((text) => /^GRANT .* TO holdpoint$/.test(text));
  expect(granted.map((text) => text.replace(/ TO holdpoint$/, ""))).toEqual(embedded);
});
