import { setImmediate } from "node:timers/promises";
import { expect, test } from "vitest";
import { Batcher } from "./batcher.ts";

function open() {
  const writes = [];
  const batcher = new Batcher<string>(
    (batch, idle) => new Promise((finish) => writes.push({ names: batch.map(({ message }) => message), idle, finish })),
  );
  const add = (message, mebibytes = 0) => batcher.add({ message, entries: [], bytes: mebibytes * 1024 ** 2 });
  const hasRoom = () => Promise.race([batcher.room().then(() => true), setImmediate(false)]);
  return { writes, batcher, add, hasRoom };
}

test("small deliveries wait for one another, unless someone hurries", async () => {
  const { writes, batcher, add } = open();
  add("a");
  add("b");
  await setImmediate();
  expect(writes).toEqual([]);
  const written = batcher.hurry();
  await setImmediate();
  expect(writes).toMatchObject([{ names: ["a", "b"] }]);
  writes[0].finish();
  await written;
  expect(batcher.held).toEqual([]);
});

test("the next batch is begun while one is inserted, and nothing is read until its own insert", async () => {
  const { writes, batcher, add, hasRoom } = open();
  add("a", 6);
  expect(await hasRoom()).toBe(false);
  writes[0].idle();
  expect(await hasRoom()).toBe(true);
  add("b", 6);
  expect([await hasRoom(), writes[1].names, batcher.held.length]).toEqual([false, ["b"], 2]);
  writes[0].finish();
  expect([await hasRoom(), batcher.held.length]).toEqual([false, 1]);
  writes[1].idle();
  expect(await hasRoom()).toBe(true);
  const written = batcher.hurry().then(() => true);
  expect(await Promise.race([written, setImmediate(false)])).toBe(false);
  writes[1].finish();
  expect(await written).toBe(true);
});
