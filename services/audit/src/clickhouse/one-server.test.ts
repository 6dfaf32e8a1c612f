// No replicated server is at hand, so the real engine answers, and only the names that it gives itself are replaced.
import { randomUUID } from "node:crypto";
import { afterAll, beforeAll, expect, test } from "vitest";
import { createRootSecrets, Keyring, secretsFor, toEventLines } from "#bus";
import { newEvent } from "#protocol";
import { openRecord } from "../../../../test/support/audit-record.ts";
import { MemoryNats } from "../../../../test/support/memory-bus.ts";
import { trim } from "../chain/retention.ts";
import { ChainWriter } from "../chain/writer.ts";
import { migrate } from "./migrations.ts";

let record: Awaited<ReturnType<typeof openRecord>>;
let keyring: Keyring;
const heads = new MemoryNats(() => 0).store({ name: "chain" });
beforeAll(async () => {
  record = await openRecord();
  keyring = new Keyring((await secretsFor(await createRootSecrets(), "audit")).keys);
});
afterAll(() => record.close());

const anEvent = () => toEventLines([newEvent({ type: "alert", data: { kind: "test", message: "" } })]);
const rewriting = (change: (query: string) => string) => ({
  ...Object.fromEntries(
    ["select", "one", "command"].map((name) => [name, (query, params) => record.writing[name](change(query), params)]),
  ),
  insert: (...args) => record.writing.insert(...args),
});

test.each([
  ["tables", "ReplicatedMergeTree"],
  ["tables", "SharedMergeTree"],
  ["tables", "Distributed"],
  ["databases", "Replicated"],
  ["databases", "Shared"],
])("%s with the engine %s are refused", async (kind, engine) => {
  const posing = rewriting((query) =>
    query.replace(`system.${kind}`, `(SELECT * REPLACE ('${engine}' AS engine) FROM system.${kind})`),
  );
  await expect(migrate(posing)).rejects.toThrow(`has the engine ${engine}.`);
});

test("cloud mode is refused", async () => {
  await record.writing.command("SET cloud_mode = 1");
  await expect(migrate(record.writing)).rejects.toThrow("ClickHouse Cloud");
  await record.writing.command("SET cloud_mode = 0");
  await migrate(record.writing);
});

test("retention drops a month above the size that ClickHouse lets be dropped, with the service's grants", async () => {
  const database = record.writing;
  const writer = new ChainWriter(database, heads, keyring);
  await writer.append(anEvent(), { now: new Date("2020-01-15") });
  await writer.append(anEvent());
  await database.command("SET max_partition_size_to_drop = 1");
  await expect(database.command("ALTER TABLE holdpoint.chain DROP PARTITION 202001")).rejects.toThrow(
    "size_to_drop (1.00 B)",
  );
  await trim({ database, writer, keepCheckpoint: async () => {} }, new Date("2021-01-01"));
  expect(await database.one("SELECT min(seq) AS first FROM holdpoint.chain")).toEqual({ first: 2 });
});

test("several servers behind one URL are refused at start, and by a writer that meets a second one", async () => {
  const balanced = rewriting((query) => query.replace("serverUUID()", `'${randomUUID()}'`));
  await expect(migrate(balanced)).rejects.toThrow("more than one server");
  const writer = new ChainWriter(balanced, heads, keyring);
  await writer.append(anEvent());
  await expect(writer.append(anEvent())).rejects.toThrow("more than one server");
});
