import { spawnSync } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, realpathSync, truncateSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, describe, expect, test, vi } from "vitest";
import { check, connect } from "#client";
import { readTask } from "#client/mailbox/envelope";
import { removeScratch } from "./support/processes.ts";
import { HOLDPOINT, writeFiles } from "./support/stack.ts";

const SECRET = "kq83Jd72mXp0Zr5vTb91";
const root = realpathSync(mkdtempSync(join(tmpdir(), "holdpoint-limits-")));
const [cwd, state] = [join(root, "project"), join(root, "state")];
writeFiles(cwd, { ".env": `API_TOKEN=${SECRET}\n` });
afterAll(() => removeScratch(root));

const nested = (levels: number, inner = "") => "[".repeat(levels) + inner + "]".repeat(levels);
const DEEP = nested(100_000, `"${SECRET}"`);
const HUGE = `"${SECRET} ${"x".repeat(32 * 2 ** 20)}"`;
const DEEP_SHELL = `${"echo $(".repeat(300)}ls${")".repeat(300)}`;
const withValue = (message: object, json: string) => JSON.stringify(message).replace('"VALUE"', () => json);

function cli(args: string[], input = "") {
  const env = { PATH: process.env.PATH, HOME: join(root, "home"), HOLDPOINT_DIR: state };
  const run = spawnSync(process.execPath, [HOLDPOINT[1], ...args], { input, env, cwd, encoding: "utf8" });
  // A host that cannot write all of its input takes the hook for broken, and ignores its answer.
  expect(run.error).toBeUndefined();
  return run;
}

function hook(host: string, message: object, json = "") {
  const { status, stdout, stderr } = cli(["hook", host, "--no-standby"], withValue({ cwd, ...message }, json));
  expect([status, stderr]).toEqual([0, ""]);
  return JSON.parse(stdout || "{}");
}

describe.each([
  ["too large", HUGE, /32 MiB/],
  ["too deep", DEEP, /256 levels/],
])("a hook's input that is %s", (name, json, limit) => {
  const reason = expect.stringMatching(limit);
  const permission = { hookSpecificOutput: { permissionDecision: "deny", permissionDecisionReason: reason } };

  test.each([
    ["claude-code", permission],
    ["codex", permission],
    ["gemini", { decision: "deny", reason }],
    ["cursor", { permission: "deny", agent_message: reason }],
  ])("is denied in the dialect of %s", (host, denial) => {
    expect(hook(host, { tool_name: "get_note", tool_input: { name: "VALUE" } }, json)).toMatchObject(denial);
  });

  test("after a call, is replaced in its own shape with no secret, and the call is recorded", () => {
    const call = { session_id: name, tool_use_id: "1", tool_name: "Bash", tool_input: { command: "ls" } };
    hook("claude-code", call);
    const tool_response = { stdout: "VALUE", stderr: `bad ${SECRET}`, interrupted: false };
    const answer = hook("claude-code", { ...call, tool_response, hook_event_name: "PostToolUse" }, json);
    expect(answer.hookSpecificOutput).toMatchObject({
      updatedToolOutput: { stdout: expect.anything(), stderr: "bad [hidden:API_TOKEN]", interrupted: false },
      additionalContext: reason,
    });
    expect(JSON.stringify(answer)).not.toContain(SECRET);
    const trail = readdirSync(join(state, "trail")).map((file) => readFileSync(join(state, "trail", file), "utf8"));
    expect(trail.join("")).toMatch(new RegExp(`"${name.replace(" ", "_")}".*"succeeded"`));
  });

  test.each([
    ["codex", "PostToolUse", "block"],
    ["gemini", "AfterTool", "deny"],
  ])("after a call, is withheld from %s", (host, hook_event_name, decision) => {
    const answer = hook(host, { hook_event_name, tool_name: "get_note", tool_response: { llmContent: "VALUE" } }, json);
    expect(answer).toMatchObject({ decision, reason });
    expect(answer.reason).not.toMatch(new RegExp(`${SECRET}|complete`));
  });
});

test("a response with too many values to mask in time is replaced too", () => {
  const message = { hook_event_name: "PostToolUse", tool_name: "get_note", tool_response: "VALUE" };
  expect(hook("claude-code", message, `[${"0,".repeat(1_000_000)}"${SECRET}"]`).hookSpecificOutput).toMatchObject({
    updatedToolOutput: Array(64).fill(0),
    additionalContext: expect.stringContaining("1000000 values"),
  });
});

test("a tool's arguments have a proposal's limits, also as JSON in a string", () => {
  const said = (input) => hook("cursor", { tool_name: "MCP:get_note", tool_input: "VALUE" }, input).agent_message;
  expect(said(`{"a":${nested(100)}}`)).toContain("64 levels");
  expect(said(JSON.stringify(`{"a":${DEEP}}`))).toContain("64 levels");
  expect(said(`{"a":"${"x".repeat(600_000)}"}`)).toContain("512 KiB");
});

test("`check --batch` answers each line that is over a limit, and goes on", () => {
  const shell = (command) => JSON.stringify({ action: { kind: "shell", command } });
  const lines = [HUGE, DEEP, `${shell("ls")}${" ".repeat(600_000)}`, shell(DEEP_SHELL), shell("ls")];
  const answers = cli(["check", "--batch"], lines.join("\n"))
    .stdout.trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(answers.map(({ error, verdict }) => error?.code ?? verdict)).toEqual([
    "too_large",
    "too_deep",
    "too_large",
    "block",
    "allow",
  ]);
  expect(answers[3].reasons[0].message).toContain("nests too deeply");
});

test.each([
  ["deep.cases.yaml", DEEP, /deep.cases.yaml:1:\d+: .*256 levels/],
  ["block.cases.yaml", `${"- ".repeat(50_000)}a`, /256 levels/],
  [
    "loop.cases.yaml",
    "{ expect: allow, action: { kind: tool, server: s, name: n, arguments: &a { a: *a } } }",
    /circular/,
  ],
  ["huge.cases.yaml", "", /16 MiB/],
])("`policy test` refuses %s", (name, text, why) => {
  writeFiles(root, { "policy.yaml": "{}", [name]: text });
  if (!text) truncateSync(join(root, name), 2 ** 30);
  const { status, stderr } = cli(["policy", "test", join(root, name), "--policy", join(root, "policy.yaml")]);
  expect({ status, stderr }).toEqual({ status: 2, stderr: expect.stringMatching(why) });
});

test.each([
  ["too_large", `"${"x".repeat(600_000)}"`],
  ["too_deep", DEEP],
])("the SDK and the mailbox refuse what is %s", async (code, json) => {
  vi.stubEnv("HOLDPOINT_DIR", state);
  const action = { kind: "tool", server: "notes", name: "get_note", arguments: { name: JSON.parse(json) } };
  await expect(check(action)).rejects.toMatchObject({ code });
  await expect((await connect({ local: true })).propose(action)).rejects.toMatchObject({ code });
  expect(readTask(Buffer.from(withValue({ task_id: "a", command: "ls", metadata: "VALUE" }, json))).error.code).toBe(
    code,
  );
});
