import { expect, test } from "vitest";
import { isOrphaned, mayBeServed } from "#lifecycle";
import { isoTime } from "#protocol";
import { isRemovable, revoked, rotated, succeeding } from "./credentials.ts";

const HOUR = 3_600_000;
const agent = {
  name: "ci-1",
  tokenHash: "old",
  natsKey: "key",
  issuedAt: isoTime(0),
  expiresAt: isoTime(HOUR),
  revoked: false,
  revokedNatsKeys: [],
};

test.each([
  ["one that has expired", agent, true],
  ["one that was revoked first, whose name an enroller could then take", revoked(agent, 1), false],
  ["the local agent, whose first token would then work again", { ...agent, name: "cli" }, false],
])("only a record that keeps nothing out is removed: %s", (_, record, isRemoved) => {
  expect([isRemovable(record, 2 * HOUR - 1), isRemovable(record, 2 * HOUR)]).toEqual([false, isRemoved]);
});

test.each([
  [60, undefined, 60_000],
  [7200, undefined, HOUR],
  [7200, isoTime(5000), 5000],
])("an overlap of %i seconds ends by the time that either credential does", (overlapSeconds, expiresAt, end) => {
  expect(rotated(agent, { tokenHash: "new", expiresAt }, { overlapSeconds }, 0).previous.until).toBe(isoTime(end));
});

test("an expired agent's waiting request does not pass to the next holder of its name", () => {
  const next = { ...succeeding(agent, HOUR + 1), expiresAt: undefined };
  const made = [HOUR - 1, HOUR + 2].map((time) => isoTime(time));
  expect(made.map((madeAt) => isOrphaned(madeAt, next, HOUR + 3))).toEqual([true, false]);
});

test("after its expiry nothing new runs, and what ran is applied unless it was revoked", () => {
  const served = (holder) => ["rehearse", "run", "apply"].filter((task) => mayBeServed(holder, task, HOUR));
  expect([agent, revoked(agent, 1), undefined].map(served)).toEqual([["apply"], [], []]);
});
