import { expect, test } from "vitest";
import { shrunken } from "./marks.ts";

const DAY = 86_400_000;
/** 100 keys in 300 writes, from day 1 to day 20. */
const mark = ({ day = 20, keys = 100, first = 1, last = 300, days = 30 } = {}) => ({
  bucket: {
    at: day * DAY,
    keys,
    first: { seq: first, time: DAY },
    last: { seq: last, time: 20 * DAY },
    maxAgeMs: days * DAY,
  },
});

test.each([
  ["nothing has changed", {}, false],
  ["it has grown", { keys: 120, last: 400 }, false],
  ["its oldest keys were written again", { first: 50, last: 350 }, false],
  ["a file in the middle is empty", { keys: 99 }, true],
  ["its first file is empty", { keys: 80, first: 60 }, true],
  ["it is an older copy with the same keys", { last: 299 }, true],
  ["it is empty, with its numbering kept", { keys: 0, first: 301 }, true],
  ["its oldest keys have expired", { day: 35, keys: 80, first: 60 }, false],
  ["more is gone than can have expired", { day: 35, keys: 20, first: 60 }, true],
  ["it is empty before its newest key could expire", { day: 35, keys: 0, first: 301 }, true],
  ["all of it has expired, and it counts from 1 again", { day: 51, keys: 0, first: 0, last: 0 }, false],
  ["a shorter retention has taken it all", { day: 29, days: 8, keys: 0, first: 301 }, false],
])("where %s", (_name, now, isLost) => {
  expect(shrunken(mark(), mark(now))).toEqual(isLost ? ["bucket"] : []);
});

test("keys that never expire are missed after any time", () => {
  expect(shrunken(mark({ days: 0 }), mark({ days: 0, day: 900, keys: 0, first: 301 }))).toEqual(["bucket"]);
});

test("what expired under the old retention is not missed under a longer one", () => {
  expect(shrunken(mark({ days: 8 }), mark({ day: 29, keys: 0, first: 301 }))).toEqual([]);
});
