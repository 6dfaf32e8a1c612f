import { expect, test } from "vitest";
import { parsePolicy } from "#rules";
import { allVoters, originOfChatUser, type Person, voterOf } from "./voters.ts";

const person = (name: string, slack: string, more: Partial<Person> = {}): Person => ({
  name,
  roles: ["approver"],
  chat: { slack },
  tokenHash: "",
  revoked: false,
  ...more,
});
const people = [
  person("ana", "U1"),
  person("gone", "U2", { revoked: true }),
  person("reader", "U3", { roles: ["analyst"] }),
  person("ben", "U4"),
];
const listing = parsePolicy("platforms: { slack: { approval_allowed_users: [U1, U2, U3, U9] } }", "policy.yaml");
const open = parsePolicy("{}", "policy.yaml");

test.each([
  ["U1", "ana", "ana"],
  ["U2", undefined, undefined],
  ["U3", undefined, undefined],
  ["U4", undefined, "ben"],
  ["U8", undefined, undefined],
  ["U9", "slack:U9", undefined],
])("the Slack user %s votes as %s where users are listed, and as %s where none is", (user, ...names) => {
  const origin = originOfChatUser(people, { platform: "slack", user });
  expect([listing, open].map((policy) => voterOf(origin, people, policy)?.name)).toEqual(names);
});

test("a vote from before an id was linked is that person's, and one from before it changed hands is nobody's", () => {
  expect(voterOf({ voter: "slack:U1", channel: "slack", user: "U1" }, people, listing)?.name).toBe("ana");
  expect(voterOf({ voter: "ben", channel: "slack", user: "U1" }, people, listing)).toBeUndefined();
});

test("possible approvers are the people with the role, and the listed strangers", () => {
  expect(new Set(allVoters(people, listing).map(({ name }) => name))).toEqual(new Set(["ana", "ben", "slack:U9"]));
});
