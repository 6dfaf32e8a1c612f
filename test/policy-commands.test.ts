// The built program with no server: starters, routes in cases and in `check`, and budgets under a hook.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { join as shellLine } from "shlex";
import { afterEach, beforeEach, expect, test } from "vitest";
import { HOLDPOINT, Stack } from "./support/stack.ts";

const BUDGET = `
limits: { maxCost: 500 }
rules:
  - { id: refunds, when: action.name == "refund", cost: action.arguments.amount, verdict: allow }
`;

let stack: Stack;
beforeEach(() => {
  stack = new Stack({ policy: BUDGET });
});
afterEach(() => stack.dispose());

async function hook(amount, session) {
  const call = { tool_name: "mcp__shop__refund", tool_input: { amount }, session_id: session, cwd: stack.workspace };
  const input = JSON.stringify({ hook_event_name: "PreToolUse", permission_mode: "default", ...call });
  const { stdout, stderr } = await stack.spawn(["hook", "claude-code", "--policy", stack.policyFile], { input })
    .finished;
  return stdout + stderr;
}

test("with no server, hooks that run side by side let through 380 of 950 in refunds, against 500", async () => {
  const answers = await Promise.all(Array.from({ length: 5 }, () => hook(190, "one")));
  expect(answers.filter((answer) => answer === "")).toHaveLength(2);
  expect(answers.filter((answer) => answer.includes("the limit of a cost of 500 in one session"))).toHaveLength(3);
  expect(await hook(190, "two")).toBe("");

  const folder = join(stack.stateDir, "costs");
  for (const name of readdirSync(folder)) writeFileSync(join(folder, name), "{");
  expect(await hook(1, "three")).toContain("is damaged");
});

test("a starter's cases check routes, and `check` shows them", async () => {
  expect((await stack.cli("init", "--starter", "team")).stdout).toContain("people add LEAD --group leads");
  const asked = await stack.cli("check", "--policy", "holdpoint.yaml", "--agent", "dev-1", "--", "git reset --hard");
  expect(asked).toMatchObject({ code: 3, stdout: expect.stringContaining("route leads: 1 approval from group leads") });

  const wrong = ["route: packages", "route: laeds", "route: [leads, packages]", "route: leads, expect_cost: 2"];
  const cases = [...wrong, "route: leads"].map((keys) => `- { command: git reset --hard, expect: ask, ${keys} }\n`);
  writeFileSync(stack.path("holdpoint.cases.yaml"), cases.join(""));
  const { passed, failures } = await stack.json("policy", "test");
  expect([passed, ...failures.flatMap(({ problems }) => problems)]).toEqual([
    1,
    "expected the route packages, got the route leads",
    "expected the route laeds, got the route leads. The policy has no route laeds, only production, packages, leads, default",
    "expected the routes leads and packages, got the route leads",
    "expected a cost of 2, got none",
  ]);
});

test("init refuses an unknown starter, and asks for one on a terminal", async () => {
  const refused = await stack.cli("init", "--starter", "fleet");
  expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining("solo, team, on-call, defaults") });
  expect(existsSync(stack.path("holdpoint.yaml"))).toBe(false);

  const terminal = spawn("script", ["-qefc", shellLine([...HOLDPOINT, "init"]), "/dev/null"], {
    cwd: stack.workspace,
    env: { ...process.env, ...stack.env },
    timeout: 60_000,
  });
  terminal.stdout.on("data", (text) => String(text).includes("Type a number") && terminal.stdin.write("3\n"));
  expect(await once(terminal, "close")).toEqual([0, null]);
  expect(stack.read("holdpoint.yaml")).toContain("An on-call agent");
});
