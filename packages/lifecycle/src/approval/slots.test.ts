import { expect, test } from "vitest";
import { takeSlot } from "./slots.ts";

const slot = (id, more = {}) => ({ id, keys: ["same"], until: 1, ...more });
const first = slot("first", { answered: true });
const retry = slot("retry", { joined: "first" });
const request = {
  id: "new",
  key: "same",
  editKey: "edit",
  isEdit: false,
  mayInherit: true,
  deadline: new Date(1).toISOString(),
  most: 10,
  passed: [],
};

test.each([
  ["the request, while that has an answer to give", [first, retry], {}, "first"],
  ["an earlier retry, which has just taken that answer", [first, retry], { passed: ["first"] }, "retry"],
  ["that retry, after the request has lost its slot", [retry], {}, "retry"],
  ["an open request, before such a retry", [slot("open"), retry], {}, "open"],
  ["nothing, when the retry has no answer either", [first, retry], { passed: ["first", "retry"] }, undefined],
  ["nothing that follows itself", [slot("retry", { joined: "new" })], {}, undefined],
  ["nothing for another action", [{ ...retry, keys: ["other"] }], {}, undefined],
  ["no retry, if it is for the executor or has waited already", [retry], { mayInherit: false }, undefined],
])("a repeat follows %s", (_, slots, more, followed) => {
  const [after, answer] = takeSlot(slots, { ...request, ...more }, 0);
  expect(answer).toMatchObject(followed ? { type: "shared", with: followed } : { type: "own" });
  expect(after.at(-1)?.joined).toBe(followed);
});
