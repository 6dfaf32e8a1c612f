import {
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { eventSchema, proposalSchema } from "#protocol";
import { lastQuestion, saveProjectRules } from "../local/project-rules.ts";
import { asOneAction, write } from "./actions.ts";
import { HOSTS } from "./hosts.ts";
import { parseHookOptions } from "./options.ts";
import { patchActions } from "./patch.ts";
import { respond } from "./respond.ts";

let [root, project, state, home] = ["", "", "", ""];

function save(path, text) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}

beforeEach(() => {
  root = realpathSync(mkdtempSync(join(tmpdir(), "holdpoint-hook-")));
  [project, state] = [join(root, "project"), join(root, "state")];
  // Not under the temporary folder, where writing is free. Nothing is created there.
  home = "/home/holdpoint-test";
  save(join(project, "src/a.ts"), "a\n");
  vi.stubEnv("HOME", home);
  for (const name of ["HOLDPOINT_URL", "HOLDPOINT_POLICY", "CLAUDE_PROJECT_DIR", "CLAUDE_CONFIG_DIR"])
    vi.stubEnv(name, "");
});
afterEach(() => {
  vi.unstubAllEnvs();
  rmSync(root, { recursive: true });
});

const SHELL = {
  "claude-code": "Bash",
  codex: "Bash",
  gemini: "run_shell_command",
  cursor: "Shell",
  opencode: "bash",
  copilot: "Bash",
  pi: "bash",
};

async function send(line, message) {
  const input = typeof message === "string" ? message : JSON.stringify({ session_id: "s1", cwd: project, ...message });
  return respond(parseHookOptions([...line.split(" "), "--state", state]), input, {
    parent: process.ppid,
    hasTerminal: false,
  });
}
async function said(line, tool_name, tool_input, more = {}) {
  const { output } = await send(line, { tool_name, tool_input, ...more });
  return output?.hookSpecificOutput?.permissionDecision ?? output?.decision ?? output?.permission ?? "nothing";
}
const shell = (line, command, more) => said(line, SHELL[line.split(" ")[0]], { command }, more);
const trail = () =>
  readdirSync(join(state, "trail"))
    .flatMap((name) =>
      readFileSync(join(state, "trail", name), "utf8")
        .trim()
        .split("\n"),
    )
    .map((line) => eventSchema.parse(JSON.parse(line)));

describe("each host is answered in its dialect", () => {
  test.each([
    ["claude-code", "nothing", "allow", "ask"],
    ["codex", "nothing", "nothing", "deny"],
    ["gemini", "nothing", "allow", "deny"],
    ["cursor", "allow", "allow", "deny"],
  ])("%s", async (host, allowed, approved, asked) => {
    expect(await shell(host, "ls")).toBe(allowed);
    expect(await shell(`${host} --auto-approve`, "ls")).toBe(approved);
    expect(await shell(host, "rm -rf src")).toBe(asked);
    expect(await shell(host, "cat /etc/passwd")).toBe("deny");
  });

  test.each(Object.keys(HOSTS))("%s denies what it cannot read, and says why", async (host) => {
    const tool_name = SHELL[host];
    const bad = [
      "",
      "[]",
      '{"tool_name":',
      {},
      { tool_name, tool_input: {} },
      { tool_name, tool_input: { command: ["ls"] } },
      { tool_name, tool_input: { command: "ls\0; rm -rf ~" } },
      { tool_name, tool_input: 7 },
      { tool_name, tool_input: { command: "ls" }, cwd: "relative" },
      { tool_name, tool_input: { command: "ls" }, hook_event_name: "Other" },
    ];
    for (const message of bad) expect(JSON.stringify(await send(host, message))).toMatch(/"deny".*input is not valid/);
  });

  test("Cursor's narrower events", async () => {
    const event = async (hook_event_name, fields) =>
      (await send("cursor", { hook_event_name, cwd: "", workspace_roots: [project], ...fields })).output;
    expect(await event("beforeShellExecution", { command: "ls" })).toEqual({ permission: "allow" });
    expect(await event("beforeReadFile", { file_path: "/etc/passwd" })).toMatchObject({
      permission: "deny",
      user_message: expect.stringContaining("/etc/passwd"),
      agent_message: expect.stringContaining("/etc/passwd"),
    });
    expect(
      await event("beforeMCPExecution", { tool_name: "delete_repository", tool_input: '{"name":"a"}' }),
    ).toMatchObject({ permission: "deny" });
  });
});

test.each(
  [
    ["claude-code", "Read", { file_path: "src/a.ts" }, "nothing"],
    ["claude-code", "Read", { file_path: "/etc/passwd" }, "deny"],
    ["claude-code", "Write", { file_path: "src/b.ts", content: "x".repeat(2_000_000) }, "nothing"],
    ["claude-code", "Write", { file_path: ".claude/settings.json", content: "{}" }, "deny"],
    ["claude-code", "Edit", { file_path: "/etc/hosts", old_string: "a", new_string: "b" }, "deny"],
    ["claude-code", "NotebookEdit", { notebook_path: "/opt/a.ipynb", new_source: "" }, "deny"],
    ["claude-code", "Glob", { pattern: "**/*.ts" }, "nothing"],
    ["claude-code", "Grep", { pattern: "a", glob: "*.ts" }, "nothing"],
    ["claude-code", "Grep", { pattern: "a", glob: ".env" }, "ask"],
    ["claude-code", "Grep", { pattern: "a", path: ".env", glob: "*.ts" }, "ask"],
    ["claude-code", "Monitor", { command: "rm -rf src" }, "ask"],
    ["claude-code", "PowerShell", { command: "ls" }, "ask"],
    ["claude-code", "TodoWrite", { todos: [] }, "nothing"],
    ["claude-code", "constructor", {}, "ask"],
    ["claude-code", "mcp__github__get_issue", { number: 1 }, "nothing"],
    ["claude-code", "mcp__github__delete_repository", { name: "a" }, "ask"],
    ["claude-code", "EnterWorktree", { name: "a" }, "nothing"],
    ["claude-code", "RefreshMcpTools", {}, "nothing"],
    ["claude-code", "ExitWorktree", { action: "remove" }, "nothing"],
    ["claude-code", "ExitWorktree", { action: "remove", discard_changes: true }, "ask"],
    ["claude-code", "CronCreate", { prompt: "a", durable: true }, "ask"],
    ["claude-code", "RemoteTrigger", { action: "run" }, "ask"],
    ["claude-code", "LSP", { operation: "hover", filePath: "src/a.ts" }, "nothing"],
    ["codex", "followup_task", { target: "a" }, "nothing"],
    ["codex", "request_user_input_async", {}, "nothing"],
    ["codex", "request_plugin_install", {}, "deny"],
    ["codex", "Bash", { command: "apply_patch <<'EOF'\n*** Add File: b.ts\n+b\nEOF" }, "nothing"],
    [
      "codex",
      "Bash",
      { command: "apply_patch <<EOF\n*** Add File: b.ts\n+b\\\n*** Delete File: /etc/hosts\nEOF" },
      "deny",
    ],
    ["codex", "Bash", { command: "python3" }, "deny"],
    ["codex", "Bash", { command: "cd src && node -i" }, "deny"],
    ["codex", "Bash", { command: "which python3" }, "nothing"],
    ["codex", "apply_patch", { command: "*** Begin Patch\n*** Add File: b.ts\n+b\n*** End Patch" }, "nothing"],
    [
      "codex",
      "apply_patch",
      { command: "*** Begin Patch\n*** Add File: b.ts\n+b\n*** Delete File: /etc/hosts\n*** End Patch" },
      "deny",
    ],
    [
      "codex",
      "apply_patch",
      { command: Array.from({ length: 51 }, (_, n) => `*** Add File: ${n}.ts\n+a`).join("\n") },
      "deny",
    ],
    ["gemini", "run_shell_command", { command: "touch a", dir_path: "/etc" }, "deny"],
    ["gemini", "read_many_files", { include: ["src/*.ts", "/etc/passwd"] }, "deny"],
    ["gemini", "replace", { file_path: "src/a.ts", old_string: "a", new_string: "b" }, "nothing"],
    ["cursor", "Delete", { file_path: "/etc/hosts" }, "deny"],
  ].map((row, index) => [index, ...row]),
)("%i: %s's %s", async (_index, host, tool, input, expected) => {
  expect(await said(host, tool, input)).toBe(expected);
});

test("a write too large for a proposal still fits one, and differs where its end does", () => {
  const written = (end) =>
    asOneAction(
      HOSTS.gemini.actions({ tool: "write_file", input: { file_path: "a", content: "\u0001".repeat(1e6) + end } }, {}),
    );
  expect(JSON.stringify(proposalSchema.parse({ action: written("a") })).length).toBeLessThan(400_000);
  expect(written("a")).not.toEqual(written("b"));
});

test("so does a patch of many large files, and one of too many is refused", () => {
  const patch = (count, end) =>
    asOneAction(
      Array.from({ length: count }, (_, n) => write(`f${n}`, "x".repeat(20_000) + (n === 7 ? end : ""))).flat(),
    );
  expect(JSON.stringify(proposalSchema.parse({ action: patch(1000, "a") })).length).toBeLessThan(400_000);
  expect(patch(100, "a")).not.toEqual(patch(100, "b"));
  expect(() => patch(1001, "")).toThrow("more than 1000 parts");
});

test("a patch gives an action for every file, however its headers are spaced", () => {
  const patch =
    "*** Begin Patch\r\n  *** Delete File: a b \r\n*** Update File: c\n*** Move to: d\n@@\n-x\n+y\n\u0085*** Add File: e\n+*** Delete File: text\n*** End Patch";
  expect(patchActions(patch)).toMatchObject([
    { op: "delete", path: "a b" },
    { op: "move", path: "c", to: "d" },
    { op: "write", path: "d", content: "@@\n-x\n+y" },
    { op: "write", path: "e", content: "*** Delete File: text" },
  ]);
  expect(() => patchActions("--- a\n+++ b")).toThrow("does not name its files");
});

test("the host's prompt is used only where a person answers it", async () => {
  expect(await shell("claude-code", "rm -rf src", { permission_mode: "acceptEdits" })).toBe("ask");
  expect(await shell("claude-code", "rm -rf src", { permission_mode: "bypassPermissions" })).toBe("deny");
});

test("--auto-approve leaves unseen code and the host's sandbox to the host", async () => {
  expect(await shell("claude-code --auto-approve", "python3 script.py")).toBe("nothing");
  expect(await said("claude-code --auto-approve", "Bash", { command: "ls", dangerouslyDisableSandbox: true })).toBe(
    "nothing",
  );
});

test("the host's added, plan and memory folders count as workspace", async () => {
  const writes = (file_path, more) => said("claude-code", "Write", { file_path, content: "" }, more);
  const transcript_path = `${home}/.claude/projects/p/s1.jsonl`;
  expect(await writes(`${home}/.claude/plans/a.md`)).toBe("nothing");
  expect(await writes(`${home}/.claude/projects/p/memory/MEMORY.md`, { transcript_path })).toBe("nothing");
  expect(await writes(`${home}/.claude/projects/other/memory/MEMORY.md`, { transcript_path })).toBe("deny");

  expect(await writes(`${home}/lib/a.ts`)).toBe("deny");
  save(join(project, ".claude/settings.json"), '\uFEFF{"permissions":{"additionalDirectories":["~/lib","~","/"],},}');
  expect(await writes(`${home}/lib/a.ts`)).toBe("nothing");
  expect(await writes(`${home}/other/a.ts`)).toBe("deny");

  await send("claude-code", { hook_event_name: "DirectoryAdded", directory: `${home}/other` });
  expect(await writes(`${home}/other/a.ts`)).toBe("nothing");
  expect(await writes(`${home}/other/a.ts`, { session_id: "s2" })).toBe("deny");
});

test("neither changing folder nor a symlink moves the workspace", async () => {
  vi.stubEnv("CLAUDE_PROJECT_DIR", project);
  expect(await shell("claude-code", "touch a", { cwd: "/opt" })).toBe("deny");
  symlinkSync("/etc", join(project, "link"));
  expect(await said("claude-code", "Write", { file_path: "link/hosts", content: "" })).toBe("deny");
});

test("the folder that Codex's model picks for a command is not the workspace", async () => {
  const transcript_path = join(root, "rollout.jsonl");
  const entries = [
    { type: "session_meta", payload: { cwd: project } },
    { type: "response_item", payload: { cwd: "/opt", output: `${"x".repeat(300_000)}`, type: "turn_context" } },
  ];
  save(transcript_path, entries.map((entry) => `${JSON.stringify(entry)}\n`).join(""));
  expect(await shell("codex", "touch a", { cwd: "/opt", transcript_path })).toBe("deny");
  expect(await shell("codex", "touch a", { transcript_path })).toBe("nothing");
});

test("the trail holds the decision and the outcome as valid events, and no secret", async () => {
  const secret = `ghp_${"a1B2".repeat(9)}`;
  const call = { tool_name: "Bash", tool_input: { command: `echo ${secret}` }, tool_use_id: "t1" };
  await send("claude-code", call);
  const failure = { ...call, hook_event_name: "PostToolUseFailure", error: `Exit code 7\n${secret}` };
  expect(await send("claude-code", failure)).toEqual({});
  await send("claude-code", failure);
  expect(trail()).toMatchObject([
    { type: "proposed", agent: "claude-code", session: "s1" },
    { type: "decided" },
    { type: "reported", session: "s1", data: { exitCode: 7 } },
    { type: "ended", data: { state: "failed" } },
  ]);
  expect(new Set(trail().map(({ proposalId }) => proposalId)).size).toBe(1);
  expect(JSON.stringify(trail())).not.toContain(secret);
  await send("claude-code", { ...call, tool_input: { command: "TOKEN=hunter2xyz; touch $TOKEN" }, tool_use_id: "t2" });
  expect(trail().at(-1).data.effects.at(-1).target).toMatch(/\/\[REDACTED\]$/);
});

test("nothing is allowed that cannot be recorded, but a finished tool's output is never withheld", async () => {
  save(join(state, "trail"), "a file in the folder's place");
  expect(await shell("gemini", "ls")).toBe("deny");
  expect(await send("gemini", { hook_event_name: "AfterTool" })).toEqual({
    warning: expect.stringContaining("could not record"),
  });
});

test("a lasting rule covers the same effects in this project, and no more", async () => {
  save(join(project, "lib/b.ts"), "b\n");
  expect(await shell("codex", "rm -rf src")).toBe("deny");
  saveProjectRules(state, project, lastQuestion(state, project).patterns);
  expect(await shell("codex", "rm -fr ./src")).toBe("nothing");
  expect(await shell("codex", "rm -rf lib")).toBe("deny");
  expect(await shell("codex", "rm -rf src lib")).toBe("deny");
  expect(await shell("codex", "rm -rf src", { cwd: join(project, "lib") })).toBe("deny");
  await shell("codex", "$TOOL src");
  expect(lastQuestion(state, project)).toEqual({ version: 1, workspace: project, summary: "$TOOL src" });
});

test("a policy file applies, is guarded, and denies everything when it is broken", async () => {
  const policy = join(project, "rules.yaml");
  save(policy, "mode: read_only");
  expect(await said(`codex --policy ${policy}`, "Bash", { command: "touch a" })).toBe("deny");
  save(policy, "{}");
  expect(await said(`codex --policy ${policy}`, "Bash", { command: "touch a" })).toBe("nothing");
  expect(await said(`codex --policy ${policy}`, "Bash", { command: "echo > rules.yaml" })).toBe("deny");
  save(policy, "saftey: {}");
  expect(await said(`codex --policy ${policy}`, "Bash", { command: "ls" })).toBe("deny");
});

test("once a server has used the state folder, its absence denies", async () => {
  mkdirSync(join(state, "run"), { recursive: true });
  expect(JSON.stringify(await send("codex", { tool_name: "Bash", tool_input: { command: "ls" } }))).toMatch(
    /"deny".*not running/,
  );
  expect(await shell("codex --local", "ls")).toBe("nothing");
  save(join(root, "policy.yaml"), "{}");
  expect(await shell(`codex --policy ${root}/policy.yaml`, "ls")).toBe("nothing");
});
