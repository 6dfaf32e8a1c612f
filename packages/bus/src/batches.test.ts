import { expect, onTestFinished, test, vi } from "vitest";
import { Batches } from "./batches.ts";

function recorder(limits, failsOn = undefined) {
  const sent = [];
  const batches = new Batches(async (items) => {
    if (items.includes(failsOn)) throw new Error("refused");
    sent.push(items);
  }, limits);
  return { sent, batches };
}

test("a lone item goes at once, and those that come meanwhile go together, in order", async () => {
  const { sent, batches } = recorder({ mostSize: 10 });
  const all = ["a", "b", "c"].map((item) => batches.add(item));
  expect(sent).toEqual([["a"]]);
  await Promise.all(all);
  expect(sent).toEqual([["a"], ["b", "c"]]);
});

test("a batch stays within its size, and an item too large for one goes alone", async () => {
  const { sent, batches } = recorder({ mostSize: 10, lingerMs: 1 });
  await Promise.all([6, 4, 1, 25, 2, 3].map((size) => batches.add(size, size)));
  expect(sent).toEqual([[6, 4], [1], [25], [2, 3]]);
});

test("a full batch does not wait for company, and the next one does", async () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const { sent, batches } = recorder({ mostSize: 2, lingerMs: 100 });
  await Promise.all([batches.add("a"), batches.add("b")]);
  expect([sent, vi.getTimerCount()]).toEqual([[["a", "b"]], 0]);
  void batches.add("c");
  await vi.advanceTimersByTimeAsync(99);
  expect(sent).toHaveLength(1);
  await vi.advanceTimersByTimeAsync(1);
  expect(sent).toEqual([["a", "b"], ["c"]]);
});

test("a failed send fails its own items and no others", async () => {
  const { batches } = recorder({ mostSize: 2, lingerMs: 1 }, "b");
  const outcomes = await Promise.allSettled(["a", "b", "c"].map((item) => batches.add(item)));
  expect(outcomes.map(({ status }) => status)).toEqual(["rejected", "rejected", "fulfilled"]);
  await expect(batches.add("d")).resolves.toBeUndefined();
});
