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
import { assess } from "../assess.ts";
import type { Policy } from "../deciding/model.ts";
import { sectionField, textField } from "../schema/fields.ts";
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
}).transform(({ name, command, agent = "cli", now, expect, rule, action: given, ...rest }, context) => {
  const action = command === undefined ? given : { kind: "shell" as const, command };
  const refuse = (message: string): never => {
    context.issues.push({ code: "custom", message, input: rest });
    return z.NEVER;
  };
  if (!action || (given && command)) return refuse("a case needs either command or action");
  const proposal = { ...rest, action };
  try {
    checkSendable(proposal, "proposal");
  } catch (error) {
    return refuse(messageOf(error));
  }
  return { name, agent, now, expect, rule, proposal };
});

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
export function runCase(policy: Policy, testCase: PolicyCase, today: Date): { passed: boolean; ruling: Ruling } {
  const { agent, proposal, now, expect, rule } = testCase;
  const claimed = claimedContext(proposal);
  const given = claimed.workspace ? claimed : { ...USUAL_CONTEXT, ...claimed };
  const context = { cwd: given.workspace, ...given };
  const subject = { agent, proposal, context, facts: proposal.facts ?? {}, guardedPaths: [] };
  const { ruling } = assess(policy, { ...subject, now: now ? new Date(now) : today });
  const passed =
    ruling.verdict === expect && (rule === undefined || ruling.reasons.some((reason) => reason.rule === rule));
  return { passed, ruling };
}
