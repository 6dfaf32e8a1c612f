import { describe, expect, test } from "vitest";
import { decide, defaultPolicy, effectsThatAsk, parsePolicy, requestTerms, triggeredStops } from "./index.ts";
import { targetOf } from "./match/target.ts";
import { compileTargets, reachOf } from "./match/target-pattern.ts";
import { compileWindow } from "./match/time-window.ts";

const context = { workspace: "/w", home: "/home/a" };
const policyOf = (text) => parsePolicy(text, "p.yaml");
const effect = (kind, target, more = {}) => ({
  kind,
  target,
  scope: "workspace",
  network: false,
  risk: "warning",
  why: "acts",
  ...more,
});
const asking = (effects, more = {}) => ({
  agent: "bot",
  proposal: { action: { kind: "shell", command: "x" } },
  context,
  effects,
  now: new Date(0),
  ...more,
});
const outcome = (policy, question) => {
  const { verdict, reasons } = decide(policy, question);
  return `${verdict} ${reasons[0].rule}`;
};
const write = effect("filesystem.write", "/w/a.ts");
const discard = effect("git.discard", "/w", { risk: "dangerous" });
const files = (kind, count, more = {}) =>
  Array.from({ length: count }, (_, index) => effect(kind, `/w/f${index}`, { count: 1, ...more }));

test.each([
  ["src/**", "/w/src/a/b.ts", [], "covered"],
  ["src/**", "/w/lib/src/b.ts", [], "apart"],
  ["src", "/w/lib/src/b.ts", [], "covered"],
  ["w", "/w/a.ts", [], "apart"],
  ["*.{pem,key}", "/w/a/B.KEY", [], "covered"],
  ["caf\u00e9/**", "/w/cafe\u0301/menu", [], "covered"],
  ["~/notes", "/home/a/notes/x", [], "covered"],
  ["src/*.ts", "/w/src/*", [], "possible"],
  ["src/*.ts", "/w/src/*.js", [], "apart"],
  ["src/a/**", "/w/**/x", [], "possible"],
  ["src/a/**", "/w/src", ["recursive"], "touched"],
  ["src/a/**", "/w/src", [], "apart"],
  ["*.pem", "/w/src", ["recursive"], "possible"],
  ["*.pem", "/w/dist", ["recursive", "build-output"], "apart"],
  ["src/**", "/linked-worktree/src/a.ts", [], "touched"],
  ["src/**", "unknown", [], "possible"],
  ["release/*", "release/1/fix", [], "covered"],
  ["https://*.example.com", "https://other.org/.example.com", [], "apart"],
  ["https://*.example.com", "https://a.example.com@other.org/", [], "apart"],
  ["https://a.example.com/admin", "https://A.example.com.:443/x/../%61dmin/1?q", [], "covered"],
  ["https://a.example.com/admin", "https://a.example.com/administer", [], "apart"],
])("the pattern %s and the target %s %j: %s", (glob, target, traits, reach) => {
  const place = targetOf(effect("filesystem.write", target, { traits }), context);
  expect(reachOf(compileTargets([glob], true), place)).toBe(reach);
});

test("patterns that would make a backtracking engine hang are answered", () => {
  const policy = policyOf(`rules:
  - { id: glob, match: { target: ["${"*a".repeat(20)}*b", "${"**/a/".repeat(20)}b"] }, verdict: block }
  - { id: pattern, when: 'effect.target.matches("(a+)+$")', verdict: block }`);
  const targets = [`/w/${"a".repeat(20_000)}b!`, `/w/${"a/".repeat(5000)}b!`];
  expect(decide(policy, asking(targets.map((target) => effect("filesystem.write", target)))).verdict).toBe("allow");
});

test.each([
  ["2030-07-05T21:59:00Z", false],
  ["2030-07-05T22:00:00Z", true],
  ["2030-07-06T05:59:00Z", true],
  ["2030-07-06T06:00:00Z", false],
  ["2030-07-05T03:00:00Z", false],
])("Friday night at %s: %s", (time, open) => {
  expect(
    compileWindow({ time_zone: "UTC", days: ["fri"], hours: { start: "22:00", end: "06:00" } })(new Date(time)),
  ).toBe(open);
});

describe("built-in rules", () => {
  test.each([
    ["allow safety.level", files("filesystem.write", 50)],
    ["ask large_change", files("filesystem.write", 51)],
    ["allow safety.level", files("filesystem.delete", 99, { traits: ["build-output"] })],
    ["allow safety.level", files("filesystem.delete", 20)],
    ["ask mass_deletion", files("filesystem.delete", 21)],
    ["ask dependency_changes", [effect("filesystem.write", "/w/package.json", { traits: ["dependencies"] })]],
    ["ask force_push", [effect("git.rewrite", "agent/a")]],
    ["block protected_files", [effect("filesystem.write", "/w/api/.ENV.local")]],
    ["block protected_files", [effect("filesystem.write", "/w/.git/hooks/pre-commit")]],
    ["ask protected_files", [effect("filesystem.delete", "/w/.en*")]],
    ["allow safety.level", [effect("filesystem.write", "/w/*.json")]],
    ["allow safety.level", [effect("filesystem.write", "/w/src/products.json")]],
    ["block unclassified", []],
  ])("%s (%#)", (expected, effects) => {
    expect(outcome(defaultPolicy, asking(effects))).toBe(expected);
  });

  test("no rule lifts the envelope or guard.tamper", () => {
    const policy = policyOf('rules: [{ id: all, match: { kind: "*" }, verdict: allow }]');
    expect(outcome(policy, asking([discard]))).toBe("allow all");
    expect(outcome(policy, asking([effect("guard.tamper", "x")]))).toBe("block guard.tamper");
    expect(outcome(policy, asking([effect("filesystem.write", "/etc/x", { scope: "host" })]))).toBe("block workspace");
  });
});

test("measured effects tighten, are counted apart, and never loosen", () => {
  expect(outcome(defaultPolicy, asking([write], { measured: files("filesystem.write", 50) }))).toBe(
    "allow safety.level",
  );
  const ruling = decide(defaultPolicy, asking([write], { measured: files("filesystem.delete", 200) }));
  expect(ruling.reasons[0]).toMatchObject({
    rule: "mass_deletion",
    effect: 1,
    message: expect.stringContaining("200 files"),
  });
  expect(decide(defaultPolicy, asking([discard], { measured: [] })).verdict).toBe("ask");
});

test("a grant for the effects that ask allows, but passes no block and no approval_required", () => {
  expect(effectsThatAsk(defaultPolicy, asking([write, discard]))).toEqual([discard]);
  const granted = () => true;
  expect(outcome(defaultPolicy, asking([discard], { granted }))).toBe("allow standing_grant");
  expect(decide(defaultPolicy, asking([effect("shell.sudo", "x")], { granted })).verdict).toBe("block");
  const required = asking([discard], {
    proposal: { action: { kind: "shell", command: "x" }, approval_required: true },
  });
  expect(effectsThatAsk(defaultPolicy, required)).toEqual([]);
  expect(outcome(defaultPolicy, { ...required, granted })).toBe("ask approval_required");
});

test.each([
  ['rules: [{ id: trial, match: { kind: "*" }, verdict: block, enforcement: observe }]', write, "block trial"],
  ["groups: { g: { agents: bot, mode: ci, enforcement: observe } }", write, "block mode"],
  ["safety: { level: permissive }", discard, "ask safety.level"],
])("%s records a verdict and allows", (text, one, recorded) => {
  const { verdict, observed } = decide(policyOf(text), asking([one]));
  expect([verdict, ...observed.map((each) => `${each.verdict} ${each.rule}`)]).toEqual(["allow", recorded]);
});

test("permissive keeps an envelope that was set, and a tightened agent is strict", () => {
  const outside = asking([effect("filesystem.write", "/etc/x", { scope: "host" })]);
  const permissive = "safety: { level: permissive }\n";
  expect(decide(policyOf(permissive), outside).verdict).toBe("allow");
  expect(decide(policyOf(`${permissive}mode: development`), outside).verdict).toBe("block");
  expect(decide(policyOf(permissive), asking([write], { tightened: true })).verdict).toBe("ask");
});

test("a read-only platform's refusal names the write and where to go", () => {
  const ruling = decide(defaultPolicy, asking([write], { context: { ...context, platform: "Telegram" } }));
  expect(ruling.reasons[0].message).toContain("filesystem.write");
  expect(ruling.next).toContain("the CLI or Slack");
});

test("fallback allow never covers a dangerous effect in production", () => {
  const policy = policyOf("safety: { fallback: allow, timeout_seconds: 1 }\nproduction_markers: [live]");
  expect(requestTerms(policy, asking([discard]))).toMatchObject({ fallback: "allow", timeoutSeconds: 1 });
  expect(requestTerms(policy, asking([{ ...discard, traits: ["production"] }])).fallback).toBe("reject");
  expect(requestTerms(policy, asking([discard], { context: { environment: "eu-live" } })).fallback).toBe("reject");
});

test("a rule and a group each trigger their own stop, and only on a block", () => {
  const policy = policyOf(`
groups: { ops: { agents: bot, stop_on: { violation: group } } }
rules: [{ id: r, match: { kind: git.discard }, verdict: block, stop: session }]`);
  expect(triggeredStops(policy, asking([discard]), "violation")).toEqual([
    { agent: "bot", session: "" },
    { group: "ops" },
  ]);
  expect(triggeredStops(policy, asking([write]), "violation")).toEqual([]);
  expect(triggeredStops(policy, asking([write]), "exhaustion")).toEqual([]);
});
