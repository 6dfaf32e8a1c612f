import { afterAll, afterEach, beforeAll, expect, test, vi } from "vitest";
import { accountsBucket, secretMarksBucket } from "#bus";
import { Rig } from "../bench/audit/rig.ts";
import { Accounts } from "../services/policy/src/controls/accounts.ts";
import { SecretMarks } from "../services/policy/src/controls/secret-marks.ts";

let rig: Rig;
beforeAll(async () => {
  rig = await Rig.start();
  await (await replica()).marks.mark("another", "s");
});
afterEach(() => vi.restoreAllMocks());
afterAll(() => rig.stop());

async function replica() {
  const latest = await rig.bus.store(secretMarksBucket);
  return { latest, marks: new SecretMarks(new Accounts(await rig.bus.store(accountsBucket)), latest) };
}

test("a replica that has just found a session unmarked sees the mark that another makes", async () => {
  const [{ marks: one }, { marks: other }] = [await replica(), await replica()];
  const isMarked = () => other.isMarked("a", "fresh", Date.now());
  expect([await isMarked(), await isMarked(), await isMarked()]).toEqual([false, false, false]);
  await one.mark("a", "fresh");
  expect(await isMarked()).toBe(true);
});

test("a read whose answer was held up does not hide a mark made meanwhile", async () => {
  const [{ marks: one }, { marks: other, latest }] = [await replica(), await replica()];
  const isMarked = () => other.isMarked("a", "slow", Date.now());
  const clock = vi.spyOn(performance, "now").mockReturnValue(0);
  await isMarked();
  await isMarked();
  clock.mockRestore();
  const read = latest.entry.bind(latest);
  vi.spyOn(latest, "entry").mockImplementationOnce(async (key) => {
    const before = await read(key);
    await one.mark("a", "slow");
    return before;
  });
  expect([await isMarked(), await isMarked()]).toEqual([false, true]);
});

test("outbound actions close together share one read", async () => {
  const { marks, latest } = await replica();
  const reads = vi.spyOn(latest, "entry");
  vi.spyOn(performance, "now").mockReturnValue(0);
  for (let count = 0; count < 20; count++) await marks.isMarked("a", "busy", Date.now());
  expect(reads).toHaveBeenCalledTimes(1);
});
