import { expect, test } from "vitest";
import { parsePolicy, workloadOf } from "./index.ts";

const GITHUB = "https://token.actions.githubusercontent.com";
const policyWith = (agents, issuer = {}, groups = { ci: { agents: "builder" }, deploy: { agents: [] } }) =>
  parsePolicy(JSON.stringify({ groups, issuers: { github: { url: GITHUB, agents, ...issuer } } }), "policy.yaml");

const policy = policyWith([
  { claims: { repository: "acme/*", ref_protected: true }, name: "deploy-{repository}", groups: "deploy" },
  { claims: { repository_owner_id: 42, teams: ["red", "blue"] }, name: "ci-{repository}-{run_id}", groups: "ci" },
]);
const vouch = (claims) => workloadOf(policy.settings.issuers.github, claims);

test("the first entry whose claims all match gives the name, and the name gives the groups", () => {
  const job = { repository: "acme/api", repository_owner_id: "42", teams: ["green", "blue"], run_id: 7 };
  const names = [{ ...job, ref_protected: "true" }, job].map((claims) => vouch(claims).name);
  expect(names).toEqual(["deploy-acme-api", "ci-acme-api-7"]);
  expect([...names, "builder", "other"].map((name) => policy.standing(name).groups)).toEqual([
    ["deploy"],
    ["ci"],
    ["ci"],
    [],
  ]);
  expect(vouch({ ...job, teams: [] })).toContain("No entry");
  expect(vouch({ ...job, repository_owner_id: { toString: "42" } })).toContain("No entry");
  expect(vouch({ ...job, run_id: undefined, constructor: 1 })).toContain("needs one value of the claim run_id");
});

test("any claim makes a valid name, and long ones that differ stay apart", () => {
  const names = ["a", "b"].map(
    (end) => vouch({ repository: `acme/${"é. *".repeat(40)}${"x".repeat(80)}${end}`, ref_protected: "true" }).name,
  );
  for (const name of names) expect(name).toMatch(/^deploy-acme-[\w-]{52}$/);
  expect(names[0]).not.toBe(names[1]);
});

const ours = { repository: "acme/api" };
test.each([
  [{ claims: { ref: "refs/heads/main" }, name: "ci-x" }, {}, "Anyone with an account"],
  [{ claims: { repository: "acme*" }, name: "ci-x" }, {}, "Anyone with an account"],
  [{ claims: { repository: ["acme/api", "*/api"] }, name: "ci-x" }, {}, "Anyone with an account"],
  [{ claims: { sub: "repo:*:ref:refs/heads/main" }, name: "ci-x" }, {}, "Anyone with an account"],
  [
    { claims: { aud: "holdpoint", sub: "*" }, name: "ci-x" },
    { url: "https://id.example" },
    "Every token of this issuer",
  ],
  [{ claims: ours, name: "{repository}" }, {}, "start with up to 40 letters"],
  [{ claims: ours, name: "c{repository}" }, {}, "Holdpoint's own"],
  [{ claims: ours, name: "ci-x", groups: "deplyo" }, {}, 'There is no group "deplyo"'],
  [{ claims: ours, name: "ci-x" }, { url: "http://id.example" }, "https://"],
  [{ claims: ours, name: "ci-x" }, { ttl: "2 days" }, "12 hours"],
  [{ claims: ours, name: "ci-x" }, { keys: { kty: "oct", k: "secret" } }, "kty"],
  [{ claims: ours, name: "ci-x" }, { keys: { kty: "EC", d: "secret" } }, "private key"],
  [
    [
      { claims: ours, name: "ci-main", groups: "deploy" },
      { claims: ours, name: "ci-{head_ref}" },
    ],
    {},
    "the same name as ci-main",
  ],
])("%j with %j is refused", (agents, issuer, message) => {
  expect(() => policyWith(agents, issuer)).toThrow(message);
});

test("a group needs members, from its own list or from an issuer", () => {
  expect(policyWith({ claims: ours, name: "ci-x", groups: "ci" }, {}, { ci: {} }).standing("ci-x").groups).toEqual([
    "ci",
  ]);
  expect(() => policyWith({ claims: ours, name: "ci-x" }, {}, { ci: {} })).toThrow("The group ci has no members");
});
