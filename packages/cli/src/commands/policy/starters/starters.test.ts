import { readdirSync, readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { claimedContext, stricter } from "#protocol";
import { assess, defaultPolicy, parseCases, parsePolicy, requestTerms, runCase } from "#rules";
import { STARTERS } from "./index.ts";

const HERE = { workspace: "/workspace/project", cwd: "/workspace/project", home: "/home/agent" };
const corpus = readdirSync("bench/cases")
  .filter((name) => name.endsWith(".jsonl"))
  .flatMap((name) => readFileSync(`bench/cases/${name}`, "utf8").trim().split("\n"))
  .filter((_, index) => index % 20 === 0)
  .map((line) => JSON.parse(line));
const AGENTS = { solo: ["claude-code"], team: ["dev-1", "ci-1"], "on-call": ["oncall-1", "other"], defaults: ["cli"] };

describe.each([...STARTERS])("the starter %s", (name, starter) => {
  const policy = parsePolicy(starter.policy, "holdpoint.yaml");
  const cases = parseCases(starter.cases, "holdpoint.cases.yaml");

  test("passes its cases, which name each of its rules and routes", () => {
    expect(cases.filter((each) => !runCase(policy, each, new Date()).passed).map(({ line }) => line)).toEqual([]);
    const { rules = [], approvals } = policy.settings;
    const named = cases.flatMap(({ rule, routes = [] }) => [rule, ...routes]);
    expect([...rules, ...(approvals?.routes ?? [])].filter(({ id }) => !named.includes(id))).toEqual([]);
  });

  test("is nowhere looser than the defaults, and never takes silence for a yes", () => {
    expect(corpus.length).toBeGreaterThan(100);
    const looser = AGENTS[name].flatMap((agent) =>
      corpus.filter(({ action, context, facts = {} }, index) => {
        const proposal = { action, context: { ...HERE, ...context }, execute: index % 2 === 0 };
        const subject = {
          agent,
          proposal,
          context: claimedContext(proposal),
          facts,
          guardedPaths: [],
          now: new Date(0),
        };
        const [usual, { ruling, question }] = [assess(defaultPolicy, subject).ruling, assess(policy, subject)];
        const allowsUnanswered = ruling.verdict === "ask" && requestTerms(policy, question).fallback === "allow";
        return stricter(usual.verdict, ruling.verdict) !== ruling.verdict || allowsUnanswered;
      }),
    );
    expect(looser).toEqual([]);
  });
});
