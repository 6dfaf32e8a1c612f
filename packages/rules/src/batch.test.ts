import { expect, test } from "vitest";
import { redactAction } from "#effects";
import { assess, parsePolicy } from "./index.ts";

const context = { workspace: "/w", cwd: "/w", home: "/home/dev" };
const write = (path, content = "") => ({ kind: "file", op: "write", path, content });
const remove = (path) => ({ kind: "file", op: "delete", path });
const shell = (command) => ({ kind: "shell", command });

function rule(settings, action) {
  const given = { agent: "bot", proposal: { action }, context, facts: {}, guardedPaths: [], now: new Date() };
  return assess(parsePolicy(JSON.stringify(settings), "policy.json"), given).ruling;
}

test.each([
  ["its effects", {}, shell("kubectl delete pod api"), "ask"],
  ["a blocked tool", { blocked_tools: ["file/delete"] }, remove("a.ts"), "block"],
  ["a blocked command", { blocked_commands: ["git log"] }, shell("git log"), "block"],
  [
    "a condition on the action",
    { rules: [{ id: "r", when: 'action.path == "b.ts"', verdict: "block" }] },
    write("b.ts"),
    "block",
  ],
])("a part that is held for %s holds its batch, wherever it stands", (_why, settings, part, verdict) => {
  const harmless = write("notes.md");
  expect([rule(settings, harmless).verdict, rule(settings, part).verdict]).toEqual(["allow", verdict]);
  for (const parts of [
    [harmless, part],
    [part, harmless],
  ]) {
    const ruling = rule(settings, { kind: "batch", parts });
    expect([ruling.verdict, ruling.reasons[0].rule]).toEqual([verdict, rule(settings, part).reasons[0].rule]);
  }
});

test("the limits on files in bulk count the whole batch", () => {
  const batch = (count, make) => ({
    kind: "batch",
    parts: Array.from({ length: count }, (_, n) => make(`src/${n}.ts`)),
  });
  const verdicts = [batch(50, write), batch(51, write), batch(1000, write), batch(20, remove), batch(21, remove)];
  expect(verdicts.map((action) => rule({}, action).verdict)).toEqual(["allow", "ask", "ask", "allow", "ask"]);
});

test("each part is redacted", () => {
  const parts = [write("a"), write("b", `token = ghp_${"a1B2c3".repeat(6)}`)];
  expect(redactAction({ kind: "batch", parts }).parts[1].content).toBe("token = [REDACTED]");
});

test("a part that goes out after one has read a secret asks, as it would by itself", () => {
  const parts = [
    { kind: "file", op: "read", path: ".env" },
    { kind: "http", method: "GET", url: "https://example.com/x" },
  ];
  const { verdict, reasons } = rule({ policies: { secret: { read: "allow" } } }, { kind: "batch", parts });
  expect([verdict, reasons[0].rule]).toEqual(["ask", "after_secret"]);
});

test.each(["*.{ts,pem}", "**/*.{ts,pem}", "{.env,x}", "{a,b}/*.{ts,{key,md}}"])(
  "a search of %s reads a secret",
  (path) => {
    expect(rule({}, { kind: "file", op: "read", path }).verdict).toBe("ask");
    expect(rule({}, shell(`rg KEY -g '${path}'`)).verdict).toBe("ask");
    expect(rule({}, { kind: "file", op: "read", path: "**/*.{ts,tsx}" }).verdict).toBe("allow");
  },
);
