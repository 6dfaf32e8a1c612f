import { generateKeyPairSync, randomUUID } from "node:crypto";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import type { Checkpoint, Signed } from "#bus";
import { newEvent } from "#protocol";
import { eventsOf, everydayAct, seeded } from "../../../../bench/audit/fleet.ts";
import { openRecord } from "../../../../test/support/audit-record.ts";
import { MIGRATIONS, migrate } from "../clickhouse/migrations.ts";
import { hashRow, INSERT_TARGET, type Row } from "./row.ts";
import { verifyExport } from "./verify-export.ts";

let record: Awaited<ReturnType<typeof openRecord>>;
let rows: Row[];
let checkpoints: Signed<Checkpoint>[];
let exported: string[];
let keys: string;

beforeAll(async () => {
  record = await openRecord();
  const random = seeded(1);
  const events = Array.from({ length: 30 }, () => eventsOf(everydayAct("a", Date.now(), random))).flat();
  const odd = { half: "\ud800 \\ud800 é\u2028\0'\\", huge: 1e20, 2: "keys", 1: "in any order" };
  events[3] = newEvent({ type: "alert", data: { kind: "odd", message: "", evidence: odd } }, { session: "\udc00" });
  const batches = [
    await record.add(events.slice(0, 40), { time: "2026-01-01T00:00:00.000Z" }),
    await record.add(events.slice(40, 80), { time: "2026-02-01T00:00:00.000Z" }),
    await record.add(events.slice(80, 100), { time: "2026-03-01T00:00:00.000Z", journal: false }),
  ];
  rows = batches.flatMap((batch) => batch.rows);
  rows[99] = { ...rows[99], seal: JSON.stringify(batches[2].signed) };
  checkpoints = batches.map((batch) => batch.signed);
  exported = await record.lines("export");
  keys = (await record.ask("chain")).keys.join("");
});
afterAll(() => record.close());

const renumbered = (list) => list.map((row, index) => ({ ...row, seq: index + 1 }));
const forged = (seq) => ({ ...rows[seq - 1], id: "forged" });
const swapped = (first, second) => rows.with(first - 1, rows[second - 1]).with(second - 1, rows[first - 1]);
const chained = (before, row) => {
  const next = { ...row, seq: before.at(-1).seq + 1 };
  return [...before, { ...next, hash: hashRow(before.at(-1).hash, next) }];
};
const rehashed = (seq) => [forged(seq), ...rows.slice(seq)].reduce(chained, rows.slice(0, seq - 1));

const TAMPERINGS = [
  ...Object.entries({
    data: '{"verdict":"allow"}',
    id: "x",
    agent: "b",
    type: "alert",
    session: "x",
    proposal_id: "x",
    trace_id: "x",
    version: 2,
    time: "2020-01-01T00:00:00.000Z",
    recorded: "2026-02-02T00:00:00.000Z",
    hash: "0".repeat(64),
  }).map(([column, value]) => [
    `an edited ${column}`,
    () => rows.with(49, { ...rows[49], [column]: value }),
    "edited",
    50,
  ]),
  ["a removal", () => rows.toSpliced(49, 2), "removed", 50],
  ["a removed beginning", () => rows.slice(3), "removed", 1],
  ["a removal with renumbering", () => renumbered(rows.toSpliced(49, 1)), "edited", 50],
  ["a copied row", () => rows.toSpliced(50, 0, rows[49]), "inserted", 51],
  ["an insertion with renumbering", () => renumbered(rows.toSpliced(49, 0, forged(50))), "inserted", 50],
  ["swapped neighbours", () => renumbered(swapped(50, 51)), "reordered", 50],
  ["a distant swap", () => renumbered(swapped(20, 70)), "reordered", 20],
  ["a cut-off tail", () => rows.slice(0, 75), "cut_off", 76],
  ["an emptied record", () => [], "cut_off", 1],
  ["an edit with every later hash made again", () => rehashed(50), "rewritten", 41],
];

describe("the stored record", () => {
  async function store(list) {
    await record.writing.command("ALTER TABLE holdpoint.chain DROP PARTITION ALL");
    const lines = list.map((row) => JSON.stringify(INSERT_TARGET.columns.map((name) => row[name] ?? "")));
    if (list.length > 0) await record.writing.insert(INSERT_TARGET, Buffer.from(lines.join("\n")), randomUUID());
  }

  test("states the period and the unsigned tail", async () => {
    expect(await record.ask("verify")).toEqual({
      ok: true,
      events: 100,
      first: 1,
      from: "2026-01-01T00:00:00.000Z",
      to: "2026-03-01T00:00:00.000Z",
      checkpoints: 2,
      unsigned: 20,
    });
    expect(await record.ask("verify", { checkpoints })).toMatchObject({ ok: true, unsigned: 0 });
  });

  test("odd text and numbers hide nothing from SQL", async () => {
    expect(await record.ask("sql", { query: "SELECT kind FROM alerts" })).toEqual([{ kind: "odd" }]);
  });

  test("migrations apply once each, and a newer schema is refused", async () => {
    const next = [...MIGRATIONS, ["CREATE VIEW holdpoint.later AS SELECT 7 AS n"]];
    await migrate(record.writing, next);
    await migrate(record.writing, next);
    expect(await record.reading.select("SELECT n FROM later")).toEqual([{ n: 7 }]);
    await expect(migrate(record.writing)).rejects.toThrow(/version 3, from a newer/);
  });

  test.each([
    // Each column is tried on the export, which is checked by the same code and is quicker to rewrite.
    ...TAMPERINGS.filter(([name]) => !/^an edited (?!data|time)/.test(name)),
    ["a well-hashed row after the end", () => chained(rows, forged(99)), "inserted", 101],
    ["a row far beyond the end", () => [...rows, { ...forged(1), seq: 1e15 }], "inserted", 101],
    ["a row before the start", () => [...rows, { ...forged(1), seq: 0 }], "inserted", 1],
  ])("names %s", async (_name, tamper, fault, at) => {
    await store(tamper());
    expect(await record.ask("verify")).toMatchObject({ ok: false, fault, at });
  });

  test("names a query column that contradicts its data", async () => {
    await store(rows);
    const { seq } = rows.findLast((row) => row.type === "decided");
    const { verdict } = await record.writing.one(
      "SELECT default_expression AS verdict FROM system.columns WHERE table = 'chain' AND name = 'verdict'",
    );
    const alter = (expression) =>
      record.writing.command(`ALTER TABLE holdpoint.chain MODIFY COLUMN verdict MATERIALIZED ${expression}`);
    await alter(`if(seq = ${seq}, 'forged', ${verdict})`);
    await store(rows);
    expect(await record.ask("verify")).toMatchObject({ ok: false, fault: "edited", at: seq });
    await alter(verdict);
    await store(rows);
    expect((await record.ask("verify")).ok).toBe(true);
  });
});

describe("an export", () => {
  async function check(lines, more = {}) {
    let last: unknown;
    for await (const report of verifyExport({ lines, keys, checkpoints, ...more })) last = report;
    return last;
  }
  const toLines = (list) =>
    list.map(({ seal: _seal, ...row }, index) =>
      JSON.stringify({ ...row, data: JSON.parse(row.data), previous: list[index - 1]?.hash ?? "" }),
    );

  test("verifies with the auditor's key and an older checkpoint, also as Windows saves it", async () => {
    const saved = [`\ufeff${exported[0]}`, ...exported.slice(1), ""].map((line) => `${line}\r`);
    const outcome = await check(saved, { checkpoints: checkpoints.slice(0, 1), keys: keys.replaceAll("\n", "\r\n") });
    expect(outcome).toMatchObject({ ok: true, events: 100, unsigned: 60 });
  });

  test.each(TAMPERINGS)("names %s", async (_name, tamper, fault, at) => {
    expect(await check(toLines(tamper()))).toMatchObject({ ok: false, fault, at });
  });

  test("names moved lines and a half-written one", async () => {
    expect(await check(exported.with(9, exported[10]).with(10, exported[9]))).toMatchObject({
      fault: "reordered",
      at: 10,
    });
    expect(await check(exported.with(99, exported[99].slice(0, 50)))).toMatchObject({ ok: false, at: 100 });
  });

  test("names a key that stands twice, which another program would read differently", async () => {
    const line = exported[1].replace('"data":{', '"data":{"verdict":"block",');
    expect(JSON.parse(line)).toEqual(JSON.parse(exported[1]));
    expect(await check(exported.with(1, line))).toMatchObject({ ok: false, fault: "edited", at: 2 });
  });

  test("of a period needs --partial, and a checkpoint within it", async () => {
    const february = await record.lines("export", { since: "2026-02-01T00:00:00Z", until: "2026-03-01T00:00:00Z" });
    expect(await check(february)).toMatchObject({ fault: "removed", at: 1 });
    expect(await check(february, { partial: true })).toMatchObject({ ok: true, first: 41, events: 40, unsigned: 0 });
    expect((await check(february, { partial: true, checkpoints: checkpoints.slice(2) })).problem).toMatch(
      /No checkpoint/,
    );
  });

  test("is refused with another key or an altered checkpoint", async () => {
    const other = generateKeyPairSync("ed25519").publicKey.export({ type: "spki", format: "pem" });
    await expect(check(exported, { keys: other })).rejects.toThrow(/not signed with the audit key/);
    const altered = { ...checkpoints[0], payload: checkpoints[0].payload.replace("40", "39") };
    await expect(check(exported, { checkpoints: [altered] })).rejects.toThrow(/not signed/);
    await expect(check(exported, { keys: "nonsense" })).rejects.toThrow(/no public key/);
  });
});
