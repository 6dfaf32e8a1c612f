import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parseCases, parsePolicy, runCase, workloadOf } from "./index.ts";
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

test("the issuers in docs/identity.md give the agents that the page describes", () => {
  const [, text] = /```yaml\n(issuers:.*?)```/s.exec(readFileSync("docs/identity.md", "utf8"));
  const policy = parsePolicy(text, "example.yaml");
  const { github, cluster } = policy.settings.issuers;
  const job = { repository: "OWNER/shop", run_id: "7" };
  const pod = { "kubernetes.io": { namespace: "agents", serviceaccount: { name: "triage" } } };
  const found = [
    workloadOf(github, { ...job, ref: "refs/heads/main" }),
    workloadOf(github, job),
    workloadOf(cluster, pod),
  ];
  expect(found.map(({ name }) => [name, policy.standing(name).groups])).toEqual([
    ["deploy-shop", []],
    ["ci-7", ["ci"]],
    ["pod-triage", []],
  ]);
});
