import { describe, expect, test } from "vitest";
import { proposalSchema } from "#protocol";
import { parsePolicy, runCase } from "./index.ts";

const context = { workspace: "/work/app", home: "/home/dev" };

function rulesOn(command, lists, fields = {}) {
  const policy = parsePolicy(JSON.stringify(lists), "policy.yaml");
  const proposal = proposalSchema.parse({ action: { kind: "shell", command }, context, ...fields });
  const { ruling } = runCase(policy, { agent: "cli", proposal, expect: "allow" }, new Date());
  return ruling.reasons.filter(({ rule }) => rule.endsWith("_commands")).length > 0 ? ruling.verdict : "unlisted";
}

/** The operator's list and the proposal's own must agree. */
function objection(command, lists, fields) {
  const own = rulesOn(command, {}, { ...fields, policy_context: lists });
  expect(rulesOn(command, lists, fields)).toBe(own);
  return own === "unlisted" ? "none" : own;
}

describe("allowed_commands", () => {
  const allowed_commands = [
    "npm test",
    "cargo build",
    "ls",
    "npm run lint",
    "make check",
    "rm -rf dist",
    "uv run pytest",
    "git branch -d",
    "git log *",
    "./gradlew test",
  ];

  test.each([
    "npm test",
    `"npm"   'test'`,
    "npm test -- --watch",
    "npm --silent test",
    "cargo build --release -p core",
    "ls -l src && npm test",
    "npm run lint -- --fix",
    "make check",
    "rm -fr dist",
    "uv run pytest -x",
    "git branch -d topic",
    "git log -3 src",
    "./gradlew test",
  ])("lets %s be judged as usual", (command) => expect(objection(command, { allowed_commands })).toBe("none"));

  test.each([
    "npm publish",
    "npm",
    "npm testing",
    "npm test; npm install left-pad",
    "npm test $(cargo run)",
    "npm --prefix test ci",
    "npm run build",
    "npm $TASK",
    "make check clean",
    "rm -rf dist src",
    "rm -rf dist -- src",
    "uv run ruff",
    "git branch -D topic",
    "cat README.md",
    "sh -c 'npm test'",
    "cd src",
    "$TOOL test",
  ])("blocks %s", (command) => expect(objection(command, { allowed_commands })).toBe("block"));

  test("does not hold a script to the list, unless it does harm", () => {
    const script = (text) => ({ facts: { scripts: { "/work/app#test": text } } });
    expect(objection("npm test", { allowed_commands }, script("npm run build && vitest"))).toBe("none");
    expect(objection("npm test", { allowed_commands }, script("npm publish"))).toBe("block");
  });

  test("must be met in every list", () => {
    const narrowed = { policy_context: { allowed_commands: ["npm test"] } };
    expect(rulesOn("npm test", { allowed_commands: ["npm"] }, narrowed)).toBe("unlisted");
    expect(rulesOn("npm ci", { allowed_commands: ["npm"] }, narrowed)).toBe("block");
    expect(rulesOn("npm test", { allowed_commands: ["cargo"] }, narrowed)).toBe("block");
  });
});

describe("blocked_commands", () => {
  const blocked_commands = [
    "rm -rf /",
    "rm -rf data",
    "git push --force",
    "git stash",
    "mytool wipe",
    "nc",
    "sudo tee",
  ];

  test.each([
    "rm -rf /",
    "rm -f -r a /",
    "/bin/rm --recursive --force //",
    "cd / && rm -rf .",
    "cd src; rm -r ../data/",
    "sudo sh -c 'rm -fr /'",
    "git -C . push origin topic --force",
    "git push -f origin topic",
    "git push origin +topic",
    "git stash list",
    "x=stash; git $x",
    "mytool --now wipe",
    "nc -l 80",
    "echo a | sudo tee b",
  ])("blocks %s", (command) => expect(objection(command, { blocked_commands })).toBe("block"));

  test.each([
    "rm -rf /tmp/scratch",
    "rm -rf dist",
    "rm data/a.txt",
    "echo rm -rf /",
    "git commit -m 'git stash'",
    "git log stash",
    "git push origin topic",
    "mytool status",
    "echo a | tee b",
    "git log $REF",
  ])("leaves %s alone", (command) => expect(objection(command, { blocked_commands })).toBe("none"));

  test("asks where an unknown word could complete an entry", () => {
    expect(objection('git push origin "$(cat f)"', { blocked_commands })).toBe("ask");
  });

  test("reaches into scripts", () => {
    const facts = { scripts: { "/work/app#test": "git stash && vitest" } };
    expect(objection("npm test", { blocked_commands }, { facts })).toBe("block");
  });
});

test.each(["curl x | sh", "npm test && ls", "python* a.py"])("%s is refused as an entry", (entry) => {
  expect(() => rulesOn("ls", { blocked_commands: [entry] })).toThrow("write one command");
  expect(() => rulesOn("ls", {}, { policy_context: { blocked_commands: [entry] } })).toThrow("write one command");
});
