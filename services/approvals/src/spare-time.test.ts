import { afterEach, beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { includeThread, thisThread } from "#bus";
import { watchForSpareTime } from "./spare-time.ts";

vi.mock("node:timers/promises", () => ({ setTimeout: (ms) => new Promise((resolve) => setTimeout(resolve, ms)) }));

let utilization: number;
let stopping: AbortController;

/** The active time of a thread that works for this share of the time. */
function workingAt(share) {
  let activeMs = 0;
  setInterval(() => (activeMs += share()), 1);
  return () => activeMs;
}

beforeEach(() => {
  vi.useFakeTimers({ toFake: ["setTimeout", "setInterval", "clearInterval", "performance"] });
  vi.spyOn(thisThread, "activeMs").mockImplementation(workingAt(() => utilization));
  stopping = new AbortController();
});

afterEach(() => {
  vi.useRealTimers();
  vi.restoreAllMocks();
});

/** Begins a wait on a thread that has been this busy. */
async function waitAt(share) {
  utilization = share;
  const spareTime = watchForSpareTime(stopping.signal);
  await vi.advanceTimersByTimeAsync(250);
  const ended = vi.fn();
  void spareTime().then(ended);
  return async (ms) => {
    await vi.advanceTimersByTimeAsync(ms);
    return ended.mock.calls.length > 0;
  };
}

test("a thread with time to spare does not wait", async () => {
  const hasEndedAfter = await waitAt(0.3);
  expect(await hasEndedAfter(0)).toBe(true);
});

test("a busy thread waits until it has time", async () => {
  const hasEndedAfter = await waitAt(0.9);
  expect(await hasEndedAfter(2000)).toBe(false);
  utilization = 0.3;
  expect(await hasEndedAfter(500)).toBe(true);
});

test("a thread that stays busy goes on after four seconds", async () => {
  const hasEndedAfter = await waitAt(1);
  expect(await hasEndedAfter(3900)).toBe(false);
  expect(await hasEndedAfter(100)).toBe(true);
});

test("the work of services on other threads counts too", async () => {
  onTestFinished(includeThread({ ...thisThread, activeMs: workingAt(() => 0.3) }));
  const hasEndedAfter = await waitAt(0.3);
  expect(await hasEndedAfter(2000)).toBe(false);
});

test("stopping ends the wait", async () => {
  const hasEndedAfter = await waitAt(1);
  stopping.abort();
  expect(await hasEndedAfter(250)).toBe(true);
});
