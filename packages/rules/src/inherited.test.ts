import { expect, test } from "vitest";
import { chargesFor, parsePolicy, requestTerms, runCase } from "./index.ts";

const proposalOf = (command) => ({ action: { kind: "shell", command } });
const rulingOn = (policy, agent, command) =>
  runCase(policy, { agent, proposal: proposalOf(command), expect: "allow" }, new Date()).ruling;
const verdictOn = (text, agent, command) => rulingOn(parsePolicy(text, "p.yaml"), agent, command).verdict;

test.each([
  ["agents: { cli: { mode: read_only } }", "touch a", "block"],
  ["agents: { cli: { level: strict } }", "touch a", "ask"],
  ["agents: { cli: { level: strict }, codex: { level: permissive } }", "git reset --hard", "ask"],
  ["agents: { cli: { platform: telegram } }", "touch a", "block"],
  ["groups: { desk: { agents: c?i, blocked_commands: [touch] } }", "touch a", "block"],
  ["rules: [{ id: a, match: { agent: cli, kind: filesystem.write }, verdict: block }]", "touch a", "block"],
  [`rules: [{ id: a, when: 'agent == "cli"', verdict: ask }]`, "ls", "ask"],
  ["environment: sandbox\nagents: { cli: { environment: production } }", "kubectl scale deploy a --replicas 2", "ask"],
])("%s holds a host too, and no other agent", (text, command, verdict) => {
  expect([verdictOn(text, "cli", command), verdictOn(text, "codex", command)]).toEqual([verdict, verdict]);
  if (!text.includes("codex")) expect(verdictOn(text, "bot", command)).toBe("allow");
});

test.each([
  "agents: { NAME: { level: permissive } }",
  "rules: [{ id: a, match: { agent: NAME, kind: git.discard }, verdict: allow }]",
])("%s frees only the one that it names", (text) => {
  const verdictWith = (name) => verdictOn(text.replace("NAME", name), "codex", "git reset --hard");
  expect([verdictWith("cli"), verdictWith("codex")]).toEqual(["ask", "allow"]);
});

test("a host shares the budget of cli, and takes its route", () => {
  const policy = parsePolicy(
    `agents: { cli: { limits: { budgets: [{ kind: git.discard, max: 1, per: 1h }] } } }
approvals: { routes: [{ id: desk, match: { agent: cli }, users: [ana] }] }`,
    "p.yaml",
  );
  const { effects } = rulingOn(policy, "codex", "git reset --hard");
  const question = { agent: "codex", proposal: proposalOf("git reset --hard"), context: {}, effects, now: new Date() };
  expect(chargesFor(policy, question).map(({ account }) => account)).toEqual([["budgets", "agent", "cli"]]);
  expect(requestTerms(policy, question).flows.map(({ route }) => route)).toEqual(["desk"]);
});
