import { expect, test } from "vitest";
import { Turns } from "./turns.ts";

/** Turns on a clock that moves only by work and by waiting. */
function rig() {
  let now = 0;
  let due: { at: number; callback(): void } | undefined;
  const turns = new Turns({
    now: () => now,
    later: (ms, callback) => {
      due = { at: now + Math.max(ms, 0), callback };
    },
    stopwatch: () => {
      const began = now;
      return () => now - began;
    },
  });
  const ran: { agent: string; at: number }[] = [];
  const send = (agent: string, count: number, ms: number, bytes = 0) =>
    Promise.all(
      Array.from({ length: count }, () =>
        turns
          .take(agent, bytes, () => {
            ran.push({ agent, at: now });
            now += ms;
            return "done";
          })
          .catch(({ code }) => code),
      ),
    );
  const pass = (ms: number) => {
    const end = now + ms;
    while (due && due.at <= end && now <= end) {
      const { at, callback } = due;
      [now, due] = [Math.max(now, at), undefined];
      callback();
    }
    now = Math.max(now, end);
  };
  const startsOf = (agent: string) => ran.filter((each) => each.agent === agent).map(({ at }) => at);
  return { turns, ran, send, pass, startsOf, now: () => now };
}

const count = (outcomes: string[], wanted: string) => outcomes.filter((each) => each === wanted).length;

test("ordinary work never waits, however much of it there is", () => {
  const { send, ran } = rig();
  for (const agent of ["a", "b"]) send(agent, 2000, 0.5, 300);
  expect(ran).toHaveLength(4000);
});

test.each([
  { kind: "slow", ms: 21, bytes: 0 },
  { kind: "large", ms: 1, bytes: 500_000 },
])("a light agent goes ahead of another's $kind work, which then rests", ({ ms, bytes }) => {
  const { send, pass, startsOf, now } = rig();
  send("heavy", 12, ms, bytes);
  expect(startsOf("heavy")).toHaveLength(3);
  const asked = now();
  send("light", 1, 0);
  expect(startsOf("light")).toEqual([asked]);
  pass(2000);
  const starts = startsOf("heavy").slice(3);
  expect(starts.slice(1).map((at, index) => at - starts[index])).toEqual(Array(8).fill(ms + 80));
});

test("a heavy agent does not rest while it is alone, or once the other has gone quiet", () => {
  const { send, pass, startsOf } = rig();
  send("light", 1, 0);
  pass(2000);
  send("heavy", 30, 21);
  pass(1000);
  expect(startsOf("heavy")).toEqual(Array.from({ length: 30 }, (_, index) => 2000 + 21 * index));
});

test("heavy agents get equal time, not equal turns", () => {
  const { send, pass, ran } = rig();
  send("slow", 10, 61);
  send("quick", 30, 21);
  ran.length = 0;
  pass(2000);
  expect(
    ran
      .slice(0, 12)
      .map(({ agent }) => agent[0])
      .join(""),
  ).toBe("sqqqsqqqsqqq");
});

test("work that would wait over two seconds is busy at once, which comes sooner beside a light agent", async () => {
  const taken = async (isAlone: boolean) => {
    const { send, pass } = rig();
    send("heavy", 60, 21);
    pass(1500);
    if (!isAlone) send("light", 1, 0);
    const outcomes = send("heavy", 200, 21);
    pass(10_000);
    expect(new Set((await outcomes).slice(101))).toEqual(new Set(["busy"]));
    return count(await outcomes, "done");
  };
  expect([await taken(true), await taken(false)]).toEqual([101, 21]);
});

test("work that proves slower than expected is busy after three seconds, and is never done", async () => {
  const { send, pass, ran } = rig();
  send("heavy", 3, 21);
  const outcomes = send("heavy", 20, 1000);
  pass(60_000);
  expect([count(await outcomes, "done"), count(await outcomes, "busy"), ran.length]).toEqual([4, 16, 7]);
});

test("work that fails is charged for, and a heavy agent is light again after a pause", async () => {
  const { turns, send, pass, ran } = rig();
  await expect(turns.take("heavy", 5_000_000, () => JSON.parse("{"))).rejects.toThrow(SyntaxError);
  send("heavy", 1, 0);
  expect(ran).toHaveLength(0);
  pass(5000);
  send("heavy", 1, 0);
  expect(ran).toHaveLength(2);
});
