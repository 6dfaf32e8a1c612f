import { expect, test } from "vitest";
import { classify } from "#effects";
import { classifierSettings, decide, parsePolicy } from "#rules";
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

test("of too many effects, the deciding and the dangerous ones are kept, and reasons still point at theirs", () => {
  const effects = Array.from({ length: 5000 }, (_, index) =>
    effect(`/w/${index}`, index === 4000 ? "dangerous" : "safe"),
  );
  const ruling = redactRuling({
    verdict: "ask",
    risk: "dangerous",
    effects,
    reasons: [{ rule: "r", message: "m", effect: 4999 }],
    next: "",
  });
  expect(ruling.effects).toHaveLength(100);
  expect(ruling.effects.map(({ target }) => target)).toContain("/w/4000");
  expect(ruling.effects[ruling.reasons[0].effect].target).toBe("/w/4999");
});

test("no part of a secret stays in a ruling: not in what is only observed, nor where a text is cut", () => {
  const policy = parsePolicy('groups: { trial: { agents: ["*"], level: strict, enforcement: observe } }', "p.yaml");
  const context = { workspace: "/w", cwd: "/w" };
  const rulingOn = (command) => {
    const action = { kind: "shell", command };
    const effects = classify(action, context, {}, classifierSettings(policy, "a"));
    return redactRuling(decide(policy, { agent: "a", proposal: { action }, context, effects, now: new Date() }));
  };
  expect(rulingOn(`touch ${secret}`).observed[0].message).toContain("creates [REDACTED]");
  for (let length = 0; length < 4200; length += 4) {
    for (const start of ["touch ", "rm -rf /"]) {
      const command = `${start}${"a/".repeat(length / 2)}${secret}`;
      expect(JSON.stringify(rulingOn(command)), `after ${length}`).not.toContain("ghp_");
    }
  }
});
