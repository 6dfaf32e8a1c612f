import { readFileSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { startPostgres, withoutPostgres } from "../support/postgres.ts";
import { Previews } from "../support/previews.ts";

const line = new Previews();
let postgres: Awaited<ReturnType<typeof startPostgres>>;
const peakMegabytes = () =>
  Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${line.executor.child.pid}/status`, "utf8"))[1]) / 1024;

describe.skipIf(withoutPostgres)("a million rows", () => {
  beforeAll(async () => {
    postgres = await startPostgres("not-the-word");
    const execution = {
      databases: { shop: { url: postgres.url } },
      secrets: { shop: { from_env: "SHOP", databases: ["shop"] } },
    };
    await line.up({ execution }, { SHOP: "not-the-word", NODE_OPTIONS: "--max-old-space-size=160" });
  });
  afterAll(() => Promise.all([line.stack.dispose(), postgres.stop()]));

  test.each([
    ["keyed", "PRIMARY KEY"],
    ["keyless", ""],
  ])("are deleted from a %s table and restored, in bounded memory", async (table, key) => {
    await postgres.query(
      `CREATE TABLE ${table} (id int ${key}, text text); INSERT INTO ${table} SELECT n, repeat(md5(n::text), 4) FROM generate_series(1, 1000100) n`,
    );
    const sum = () => postgres.query(`SELECT count(*), sum(hashtext(t::text)::bigint) FROM ${table} t`);
    const [before, times] = [await sum(), [Date.now()]];
    const { id, impact } = await line.previewed({
      kind: "sql",
      database: "shop",
      statement: `DELETE FROM ${table} WHERE id > 100`,
    });
    times.push(Date.now());
    expect(impact.summary).toBe(`Deletes 1,000,000 rows in ${table}, in the database shop`);
    expect([(await line.approve(id)).state, (await sum())[0].count]).toEqual(["succeeded", "100"]);
    times.push(Date.now());
    expect(await line.undo(id)).toMatchObject({ undone: [{ id }] });
    times.push(Date.now());
    expect([await sum(), peakMegabytes() < 500]).toEqual([before, true]);
    console.log(
      `${table}: preview, run and undo took ${times.slice(1).map((time, at) => time - times[at])} ms; peak ${peakMegabytes()} MB`,
    );
  });
});
