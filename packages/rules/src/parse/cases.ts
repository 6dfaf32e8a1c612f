import { z } from "zod";
import {
  checkSendable,
  claimedContext,
  messageOf,
  type Proposal,
  proposalSchema,
  type Ruling,
  type Verdict,
} from "#protocol";
import { requestTerms } from "../approval-terms.ts";
import { assess } from "../assess.ts";
import type { Policy } from "../deciding/model.ts";
import { listField, numberField, sectionField, textField } from "../schema/fields.ts";
import { verdictField } from "../schema/matrix.ts";
import { check, InvalidFileError, type Problem, readYaml, type YamlFile } from "./document.ts";

const USUAL_CONTEXT = { workspace: "/workspace/project", home: "/home/agent", branch: "agent/work" };

const caseSchema = sectionField({
  name: textField.optional(),
  ...proposalSchema.shape,
  action: proposalSchema.shape.action.optional(),
  command: textField.optional(),
  agent: textField.optional(),
  now: z.iso
    .datetime({ offset: true, error: "use a time with its zone, such as 2026-12-24T18:00:00+01:00" })
    .optional(),
  expect: verdictField,
  rule: textField.optional(),
  route: listField(textField)
    .refine((routes) => routes.length > 0, "name a route, or `default` for none")
    .optional(),
  expect_cost: numberField(z.number("use a number, such as 12.5")).optional(),
}).transform(
  ({ name, command, agent = "cli", now, expect, rule, route, expect_cost, action: given, ...rest }, context) => {
    const action = command === undefined ? given : { kind: "shell" as const, command };
    const refuse = (message: string): never => {
      context.issues.push({ code: "custom", message, input: rest });
      return z.NEVER;
    };
    if (!action || (given && command)) return refuse("a case needs either command or action");
    if (route && expect !== "ask") return refuse("only a request takes a route: write expect: ask, or remove route");
    const proposal = { ...rest, action };
    try {
      checkSendable(proposal, "proposal");
    } catch (error) {
      return refuse(messageOf(error));
    }
    return { name, agent, now, expect, rule, routes: route, cost: expect_cost, proposal };
  },
);

/** A proposal, and what the policy must say to it. */
export interface PolicyCase {
  line: number;
  name?: string;
  agent: string;
  now?: string;
  proposal: Proposal;
  expect: Verdict;
  /** A rule that must be among the reasons. */
  rule?: string;
  /** All the routes that its request must take, in any order. */
  routes?: string[];
  /** The cost that must count. */
  cost?: number;
}

interface Outcome {
  passed: boolean;
  ruling: Ruling;
  /** The routes that its request takes. Empty unless it asks. */
  routes: string[];
  /** The expectations that it does not meet. */
  unmet: ("verdict" | "route" | "cost")[];
}

function casesIn(file: YamlFile): PolicyCase[] {
  if (file.value === null) return [];
  if (!Array.isArray(file.value)) return [{ line: file.lineOf([]), ...check(file, caseSchema, file.value) }];
  return check(file, z.array(caseSchema), file.value).map((found, index) => ({ line: file.lineOf([index]), ...found }));
}

function casesByLine(text: string, fileName: string): PolicyCase[] {
  const problems: Problem[] = [];
  const cases = text.split(/\r\n?|\n/).flatMap((line, index) => {
    try {
      return casesIn(readYaml(line.trim(), fileName)).map((found) => ({ ...found, line: index + 1 }));
    } catch (error) {
      if (!(error instanceof InvalidFileError)) throw error;
      problems.push(...error.problems.map((problem) => ({ ...problem, line: index + 1 })));
      return [];
    }
  });
  if (problems.length > 0) throw new InvalidFileError(fileName, text.includes("\0") ? problems.slice(0, 1) : problems);
  return cases;
}

/** Reads a YAML or JSON list of cases, or one JSON object a line. A file with no case is an error: it would always pass. */
export function parseCases(text: string, fileName: string): PolicyCase[] {
  const byLine = /\.jsonl$/i.test(fileName) && !/^\s*(\[|\{\s*$)/.test(text.trimStart().split("\n", 1)[0] ?? "");
  const cases = byLine ? casesByLine(text, fileName) : casesIn(readYaml(text, fileName));
  if (cases.length > 0) return cases;
  throw new InvalidFileError(fileName, [{ line: 1, column: 1, message: "There is no case in this file. Add one." }]);
}

/** Decides a case from its text alone: no file system, and no memory of other cases. */
export function runCase(policy: Policy, testCase: PolicyCase, today: Date): Outcome {
  const { agent, proposal, now, expect, rule } = testCase;
  const claimed = claimedContext(proposal);
  const given = claimed.workspace ? claimed : { ...USUAL_CONTEXT, ...claimed };
  const context = { cwd: given.workspace, ...given };
  const subject = { agent, proposal, context, facts: proposal.facts ?? {}, guardedPaths: [] };
  const { ruling, question } = assess(policy, { ...subject, now: now ? new Date(now) : today });
  const routes = ruling.verdict === "ask" ? requestTerms(policy, question).flows.map(({ route }) => route) : [];
  const { routes: wanted = routes, cost = ruling.cost ?? 0 } = testCase;
  const unmet: Outcome["unmet"] = [];
  if (ruling.verdict !== expect || (rule !== undefined && !ruling.reasons.some((reason) => reason.rule === rule)))
    unmet.push("verdict");
  const isSame = wanted.every((route) => routes.includes(route)) && routes.every((route) => wanted.includes(route));
  if (ruling.verdict === "ask" && !isSame) unmet.push("route");
  if (cost !== (ruling.cost ?? 0)) unmet.push("cost");
  return { passed: unmet.length === 0, ruling, routes, unmet };
}
