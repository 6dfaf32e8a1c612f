import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Command } from "commander";
import { readPolicyFile } from "#client/local/policy";
import { describeAction, describeCost, HoldpointError, type Reason, type Verdict } from "#protocol";
import { type Policy, type PolicyCase, parseCases, runCase } from "#rules";
import { colours, EXIT, inline, print } from "../../output.ts";
import { readPolicy } from "./files.ts";

const CASES_ENDING = /\.cases\.(ya?ml|jsonl?)$/i;
const POLICY_ENDINGS = [".yaml", ".yml", ".json"];

interface Suite {
  policy: string;
  cases: string;
}

interface Failure {
  file: string;
  line: number;
  name: string;
  expected: Verdict;
  expectedRule?: string;
  verdict: Verdict;
  reasons: Reason[];
  /** Each expectation that was not met, in words. */
  problems: string[];
}

function policyBeside(cases: string): string {
  const candidates = POLICY_ENDINGS.map((ending) => cases.replace(CASES_ENDING, ending));
  const found = candidates.find((path) => existsSync(path));
  if (found) return found;
  throw new HoldpointError(
    "invalid_request",
    `${cases} has no ${candidates[0]} beside it. Name a policy with --policy.`,
  );
}

function suitesAt(path: string, policy: string | undefined): Suite[] {
  const entry = statSync(path, { throwIfNoEntry: false });
  if (!entry) throw new HoldpointError("invalid_request", `There is no file or folder ${path}. Check the path.`);
  const suiteOf = (cases: string): Suite => ({ policy: policy ?? policyBeside(cases), cases });
  if (entry.isDirectory()) {
    return readdirSync(path)
      .filter((name) => CASES_ENDING.test(name))
      .sort()
      .map((name) => suiteOf(join(path, name)));
  }
  if (CASES_ENDING.test(path) || (policy && path !== policy)) return [suiteOf(path)];
  const stem = path.replace(/\.(ya?ml|json)$/i, "");
  const beside = [...POLICY_ENDINGS, ".jsonl"].map((ending) => `${stem}.cases${ending}`);
  return beside.filter((cases) => existsSync(cases)).map((cases) => ({ policy: path, cases }));
}

const theRoutes = (ids: string[]): string => `the route${ids.length > 1 ? "s" : ""} ${ids.join(" and ")}`;

function problemsOf(policy: Policy, testCase: PolicyCase, outcome: ReturnType<typeof runCase>): string[] {
  const { expect, rule, routes: wanted = [], cost } = testCase;
  const { ruling, routes, unmet } = outcome;
  const known = new Set([...(policy.settings.approvals?.routes ?? []).map(({ id }) => id), "default"]);
  const unknown = wanted.find((id) => !known.has(id));
  const hint = unknown ? `. The policy has no route ${unknown}, only ${[...known].join(", ")}` : "";
  const problems = {
    verdict: `expected ${expect}${rule ? ` by ${rule}` : ""}, got ${ruling.verdict}`,
    route: `expected ${theRoutes(wanted)}, got ${theRoutes(routes)}${hint}`,
    cost: `expected a cost of ${cost}, got ${describeCost(ruling) ?? "none"}`,
  };
  return unmet.map((what) => problems[what]);
}

function describeFailure({ file, line, name, problems, reasons }: Failure): string {
  return [
    `${colours.red("FAIL")} ${inline(`${file}:${line}: ${name}`)}`,
    ...problems.map((problem) => `  ${inline(problem)}`),
    ...reasons.map(({ rule, message }) => `  ${inline(`${rule}: ${message}`)}`),
  ].join("\n");
}

export async function testPolicies(paths: string[], policyFile: string | undefined, command: Command): Promise<void> {
  const suites = (paths.length > 0 ? paths : [policyFile ?? "."]).flatMap((path) => {
    const found = suitesAt(path, policyFile);
    if (found.length > 0) return found;
    const next = "Write NAME.cases.yaml beside NAME.yaml; `holdpoint init` makes an example.";
    throw new HoldpointError("invalid_request", `Found no cases for ${path === "." ? "this folder" : path}. ${next}`);
  });
  const failures: Failure[] = [];
  let passed = 0;
  for (const suite of suites) {
    const policy = await readPolicy(suite.policy);
    for (const testCase of parseCases(readPolicyFile(suite.cases, suite.cases), suite.cases)) {
      const outcome = runCase(policy, testCase, new Date());
      const { line, name = describeAction(testCase.proposal.action), expect: expected, rule: expectedRule } = testCase;
      const { verdict, reasons } = outcome.ruling;
      const problems = problemsOf(policy, testCase, outcome);
      if (outcome.passed) passed++;
      else failures.push({ file: suite.cases, line, name, expected, expectedRule, verdict, reasons, problems });
    }
  }
  print(command, { passed, failed: failures.length, failures }, () =>
    [...failures.map(describeFailure), `${passed} passed, ${failures.length} failed`].join("\n"),
  );
  if (failures.length > 0) process.exitCode = EXIT.failure;
}
