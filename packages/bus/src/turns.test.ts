import { setImmediate } from "node:timers/promises";
import { expect, test } from "vitest";
import { PER_TURN, Turns } from "./turns.ts";

test("a burst starts a share in each turn, and a latecomer waits behind it", async () => {
  const turns = new Turns();
  const started = [];
  const start = async (index) => {
    await turns.take();
    started.push(index);
  };
  const burst = Array.from({ length: PER_TURN * 2 + 5 }, (_, index) => index);
  const all = burst.map(start);
  await Promise.resolve();
  expect(started).toHaveLength(PER_TURN);
  await setImmediate();
  expect(started).toHaveLength(PER_TURN * 2);
  await Promise.all([...all, start(burst.length)]);
  expect(started).toEqual([...burst, burst.length]);
});

test("work that comes one at a time never waits", async () => {
  const turns = new Turns();
  for (let count = 0; count < PER_TURN * 2; count++) {
    expect(turns.take()).toBeUndefined();
    await setImmediate();
  }
});
