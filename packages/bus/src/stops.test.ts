import { expect, test } from "vitest";
import { stopsLeftBy } from "./stops.ts";

const stopped = (since, more = {}) => ({
  type: "stopped",
  time: since,
  data: { agent: "a", kind: "stop", since, ...more },
});
const resumed = (time, more = {}) => ({ type: "resumed", time, data: { agent: "a", ...more } });
const lifted = { lifted: [{ kind: "stop", since: "1" }] };

test.each([
  ["a stop that was lifted", [stopped("1"), resumed("2", lifted)], []],
  ["one that was ordered again", [stopped("1"), resumed("2", lifted), stopped("3")], ["3"]],
  ["one whose event came late", [resumed("2", lifted), stopped("1")], []],
  ["one that was lifted after the clock stepped back", [stopped("1"), resumed("0", lifted)], []],
  [
    "one that was ordered again after the clock stepped back",
    [stopped("1"), resumed("2", lifted), stopped("0")],
    ["0"],
  ],
  ["another agent's", [stopped("1", { agent: "b" }), resumed("2", lifted)], ["1"]],
  ["a session's, when its agent's is lifted", [stopped("1", { session: "s" }), resumed("2", lifted)], ["1"]],
  ["a session's, when the first release lifted its agent's", [stopped("1", { session: "s" }), resumed("2")], []],
  ["an agent's, when the first release lifted a session's", [stopped("1"), resumed("2", { session: "s" })], ["1"]],
])("what the record leaves of %s", (_name, events, left) => {
  expect(stopsLeftBy(events).map(({ since }) => since)).toEqual(left);
});
