import { setImmediate } from "node:timers/promises";
import { expect, test } from "vitest";
import { Slots } from "./slots.ts";

function rig(size: number) {
  const slots = new Slots(size);
  const running = new Map<string, () => void>();
  let time = 0;
  const queue = async (party: string, count: number, { at = time++, signal = new AbortController().signal } = {}) => {
    for (let index = 0; index < count; index++)
      slots.acquire(party, at, signal).then((release) => release && running.set(`${party}${at}.${index}`, release));
    await setImmediate();
  };
  const end = async (name: string) => {
    running.get(name)();
    running.delete(name);
    await setImmediate();
  };
  return { slots, queue, end, names: () => [...running.keys()] };
}

test("each party that floods takes half of what is left, and never more than there is", async () => {
  const { queue, names } = rig(16);
  for (const party of "abcdef") await queue(party, 9);
  expect(
    names()
      .map(([party]) => party)
      .join(""),
  ).toBe("aaaaaaaabbbbccde");
});

test("a freed slot goes to the party with the fewest running, and then to the oldest task", async () => {
  const { queue, end, names } = rig(4);
  await queue("a", 5);
  for (const party of "bcde") await queue(party, 1);
  await end("a0.0");
  expect(names()).toEqual(["a0.1", "b1.0", "c2.0", "d3.0"]);
});

test("a task that comes again keeps its place, and one that has left takes no slot", async () => {
  const { queue, end, names } = rig(1);
  const leaving = new AbortController();
  await queue("a", 1, { at: 0 });
  await queue("a", 1, { at: 1, signal: leaving.signal });
  await queue("a", 1, { at: 3 });
  await queue("a", 1, { at: 2 });
  leaving.abort();
  await end("a0.0");
  expect(names()).toEqual(["a2.0"]);
});

test("only the party with 256 waiting is crowded", async () => {
  const { slots, queue } = rig(1);
  for (let index = 0; index < 257; index++) await queue("a", 1);
  expect([slots.isCrowded("a"), slots.isCrowded("b")]).toEqual([true, false]);
});
