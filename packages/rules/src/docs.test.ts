import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parseCases, parsePolicy, runCase } from "./index.ts";
import { BUILT_IN_RULES, PROTECTED_OPERATIONS } from "./vocabulary.ts";

const page = readFileSync("docs/policy.md", "utf8");
const examples = [...page.matchAll(/```yaml policy\n(.*?)```\s*```yaml cases\n(.*?)```/gs)];

test("every YAML block in docs/policy.md is part of an example that runs", () => {
  expect(examples.length).toBeGreaterThan(0);
  expect(page.match(/```yaml/g)).toHaveLength(examples.length * 2);
});

test.each(examples.map(([, policy, cases]) => [policy.split("\n").slice(0, 2).join(" "), policy, cases]))(
  "the example %s gives its verdicts",
  (_name, policyText, casesText) => {
    const policy = parsePolicy(policyText, "example.yaml");
    const failures = parseCases(casesText, "example.cases.yaml")
      .map((testCase) => ({ action: testCase.proposal.action, ...runCase(policy, testCase, new Date()) }))
      .filter(({ passed }) => !passed);
    expect(failures.map(({ action, ruling }) => JSON.stringify([action, ruling.verdict, ruling.reasons]))).toEqual([]);
  },
);

test("it names every built-in rule and protected operation", () => {
  expect([...BUILT_IN_RULES, ...PROTECTED_OPERATIONS].filter((name) => !page.includes(`\`${name}\``))).toEqual([]);
});
