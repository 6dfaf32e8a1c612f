import { rmSync, writeFileSync } from "node:fs";
import { query } from "chdb";
import { expect, test } from "vitest";
import { eventsOf } from "../../../../bench/audit/fleet.ts";
import { openRecord } from "../../../../test/support/audit-record.ts";
import { pagesOf } from "../chain/stored.ts";

test("large events make several pages, and every reader still sees each once", async () => {
  const record = await openRecord();
  const at = Date.parse("2026-01-02T03:04:05.678Z");
  const ids = Array.from({ length: 24 }, (_, index) => `p${index}`);
  const command = `echo é${"x".repeat(280_000)}`;
  await record.add(ids.flatMap((id) => eventsOf({ agent: "a", at, id, command, effects: [] })));
  const pages = [];
  for await (const page of pagesOf(record.reading, { after: 0, through: 96 })) pages.push(page);
  expect(pages.length).toBeGreaterThan(1);

  expect(await record.ask("verify")).toMatchObject({ ok: true, events: 96 });
  expect((await record.lines("history")).map((line) => JSON.parse(line).id)).toEqual(ids);
  const lines = (await record.lines("export")).map((line) => JSON.parse(line));
  expect(lines.slice(1).map(({ previous }) => previous)).toEqual(lines.slice(0, -1).map(({ hash }) => hash));

  const parquet = await record.bytes("export", { format: "parquet" });
  const path = `${record.stateDir}.parquet`;
  await record.close();
  writeFileSync(path, parquet);
  const summary = `SELECT count(), sum(seq), min(time), countIf(data LIKE '%echo éx%') FROM file('${path}')`;
  expect(query(summary).trim()).toBe('96,4656,"2026-01-02 03:04:05.678",48');
  rmSync(path);
});
