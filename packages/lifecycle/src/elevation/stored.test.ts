import { expect, test } from "vitest";
import { endOf, enrolmentOf } from "./stored.ts";

const NOW = Date.parse("2030-01-01T00:10:00Z");
const holder = (name, more) => [name, { name, tokenHash: `${name}-1`, revoked: false, ...more }];
const stored = {
  enrolment: "bot-1",
  elevation: { agent: "bot", by: "ana", approvers: ["ben"], until: "2030-01-01T00:30:00.000Z" },
};
const whyOver = ({ agents = [holder("bot")], people = [holder("ana"), holder("ben")], now = NOW }) =>
  endOf(stored, { agents: new Map(agents), people: new Map(people) }, now)?.why;

test.each([
  ["nothing has changed", {}, undefined],
  ["its last moment has come", { now: Date.parse(stored.elevation.until) }, "Its time ran out."],
  ["its agent is revoked", { agents: [holder("bot", { revoked: true })] }, "Its agent was revoked, or has expired."],
  [
    "its agent has expired",
    { agents: [holder("bot", { expiresAt: "2030-01-01T00:05:00.000Z" })] },
    "Its agent was revoked, or has expired.",
  ],
  ["its agent is removed", { agents: [] }, "Its agent was revoked, or has expired."],
  [
    "another has its agent's name",
    { agents: [holder("bot", { tokenHash: "bot-2" })] },
    "Its agent was given new credentials.",
  ],
  [
    "its approver is revoked",
    { people: [holder("ana"), holder("ben", { revoked: true })] },
    "ben, who approved it, was revoked.",
  ],
])("an elevation, when %s", (_name, roster, why) => {
  expect(whyOver(roster)).toBe(why);
});

test("a host on the local token is enrolled as that token is", () => {
  const of = (...agents) => enrolmentOf(new Map(agents), "codex", NOW);
  expect([
    of(holder("cli")),
    of(holder("cli"), holder("codex", { local: true })),
    of(holder("cli", { revoked: true }), holder("codex", { local: true })),
    of(holder("cli"), holder("codex", { local: true, revoked: true })),
    of(holder("cli"), holder("codex")),
  ]).toEqual(["cli-1", "cli-1", undefined, undefined, "codex-1"]);
});
