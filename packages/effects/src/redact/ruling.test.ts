import { expect, test } from "vitest";
import { classify } from "#effects";
import { classifierSettings, decide, parsePolicy } from "#rules";
import { redact } from "./index.ts";
import { redactorFor, secretsIn } from "./known-secrets.ts";
import { redactRuling } from "./ruling.ts";

const secret = `ghp_${"a1B2c3".repeat(6)}`;
const effect = (target, risk = "safe") => ({
  kind: "filesystem.read",
  target,
  scope: "workspace",
  network: false,
  risk,
  why: target,
});

const policy = parsePolicy('groups: { trial: { agents: ["*"], level: strict, enforcement: observe } }', "p.yaml");
const context = { workspace: "/w", cwd: "/w" };

function rulingOn(command, facts = {}) {
  const action = { kind: "shell", command };
  const effects = classify(action, context, facts, classifierSettings(policy, "a"));
  const ruling = decide(policy, { agent: "a", proposal: { action }, context, effects, now: new Date() });
  return redactRuling(ruling, redactorFor(secretsIn(action, facts)));
}

test("of too many effects, the deciding and the dangerous ones are kept, and reasons still point at theirs", () => {
  const effects = Array.from({ length: 5000 }, (_, index) =>
    effect(`/w/${index}`, index === 4000 ? "dangerous" : "safe"),
  );
  const ruling = redactRuling(
    {
      verdict: "ask",
      risk: "dangerous",
      effects,
      reasons: [{ rule: "r", message: "m", effect: 4999 }],
      next: "",
    },
    redact,
  );
  expect(ruling.effects).toHaveLength(100);
  expect(ruling.effects.map(({ target }) => target)).toContain("/w/4000");
  expect(ruling.effects[ruling.reasons[0].effect].target).toBe("/w/4999");
});

test("no part of a secret stays in a ruling: not in what is only observed, nor where a text is cut", () => {
  expect(rulingOn(`touch ${secret}`).observed[0].message).toContain("creates [REDACTED]");
  for (let length = 0; length < 4200; length += 4) {
    for (const start of ["touch ", "rm -rf /"]) {
      const command = `${start}${"a/".repeat(length / 2)}${secret}`;
      expect(JSON.stringify(rulingOn(command)), `after ${length}`).not.toContain("ghp_");
    }
  }
});

const longToken = `eyJhbGciOiJSUzI1NiJ9.eyJ${"hunter2x".repeat(250)}.${"sIg9".repeat(20)}`;

test.each([
  "redis-cli -h db AUTH hunter2xyz",
  "redis-cli -h db AUTH hunter",
  "PASS=hunter2xyz; redis-cli $PASS",
  "PASSWORD=hunter2xyz; touch $PASSWORD",
  "API_KEY=Hunter2xyz; curl -X POST https://example.com/v1/$API_KEY/send",
  "API_KEY=Hunter2xyz; curl https://$API_KEY.example.com/",
  "git push -f origin https://me:hunter2xyz@example.com/r",
  `touch ${longToken}`,
  `mytool ${longToken}`,
  `mytool --password '${"x hunter1 hunter9 ".repeat(100)}'`,
])("a secret is hidden where an effect quotes it without what marked it: %.60s", (command) => {
  expect(JSON.stringify(rulingOn(command))).not.toMatch(/hunter/i);
});

test("so is a secret that a script sets", () => {
  const scripts = { "/w/ping.sh": "TOKEN=hunter2xyz\ncurl -X POST https://example.com/bot$TOKEN/send" };
  const ruling = rulingOn("sh ping.sh", { scripts });
  expect(ruling.effects.map(({ target }) => target)).toContain("https://example.com/bot[REDACTED]/send");
  expect(JSON.stringify(ruling)).not.toContain("hunter");
});

test.each([
  ["a target that the command names", "TOKEN=ORDERS-2; rm -rf orders-2", {}, "orders-2"],
  ["a target that it nearly names", "TOKEN=orders-2x; rm -rf orders-2", {}, "orders-2"],
  ["a fact", "TOKEN=release-2 git push -f", { branch: "release-2" }, "history of release-2"],
  ["the ruling's own words", "TOKEN=overwrites git push -f origin main", {}, "overwrites the history"],
])("calling it a secret does not hide %s", (_what, command, facts, kept) => {
  expect(rulingOn(command, facts).effects.at(-1).why).toContain(kept);
});

test("a search for secrets finishes on half a million near misses", () => {
  const secrets = Array.from({ length: 100 }, (_, index) => `${"a".repeat(2000)}${index}x`);
  expect(redactorFor(secrets)(`${"a".repeat(500_000)} ${secrets[7]} end`)).toMatch(/^a+ \[REDACTED\] end$/);
});
