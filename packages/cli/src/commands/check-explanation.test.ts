import picocolors from "picocolors";
import { expect, test } from "vitest";
import { classify } from "#effects";
import { classifierSettings, decide, defaultPolicy } from "#rules";
import { explain } from "./check-explanation.ts";

function explained(command) {
  const [action, context] = [{ kind: "shell", command }, { workspace: "/w" }];
  const effects = classify(action, context, {}, classifierSettings(defaultPolicy));
  const ruling = decide(defaultPolicy, { agent: "a", proposal: { action }, context, effects, now: new Date(0) });
  return explain(ruling, picocolors.createColors(false));
}

test("each part is followed by its effects, the rule and a safer way", () => {
  expect(explained("npm test || git reset --hard")).toMatch(
    /^ask\n {2}npm test\n +warning +shell\.run .*\n {2}git reset --hard\n +dangerous +git\.discard .*\n +rule \S+: .*\n(?: +rule .*\n)* +safer: Run `git stash/,
  );
});

test("a command cannot write to the terminal through its explanation", () => {
  expect(explained("rm -rf '\u001b[2J'")).not.toContain("\u001b");
});
