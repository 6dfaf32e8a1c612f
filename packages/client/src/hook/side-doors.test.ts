// Ways in which a host starts work other than by a plain tool call on this machine.
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { checkHooks } from "../install/check-hooks.ts";
import { hooksFile, installHook } from "../install/hooks.ts";
import { parseHookOptions } from "./options.ts";
import { respond } from "./respond.ts";

let [root, project, state] = ["", "", ""];

function save(path, text) {
  mkdirSync(dirname(join(project, path)), { recursive: true });
  writeFileSync(join(project, path), text);
}

beforeEach(() => {
  root = realpathSync(mkdtempSync(join(tmpdir(), "holdpoint-doors-")));
  [project, state] = [join(root, "project"), join(root, "state")];
  save("src/a.ts", "a\n");
  // Not under the temporary folder, where writing is free. Nothing is created there.
  vi.stubEnv("HOME", "/home/holdpoint-test");
  for (const name of ["HOLDPOINT_URL", "HOLDPOINT_POLICY", "CLAUDE_PROJECT_DIR", "CLAUDE_CONFIG_DIR", "CODEX_HOME"])
    vi.stubEnv(name, "");
});
afterEach(() => {
  vi.unstubAllEnvs();
  rmSync(root, { recursive: true });
});

async function send(host, tool_name, tool_input, more = {}) {
  const input = JSON.stringify({ session_id: "s1", cwd: project, tool_name, tool_input, ...more });
  const caller = { parent: process.ppid, hasTerminal: false };
  return (await respond(parseHookOptions([host, "--state", state]), input, caller)).output;
}
async function said(...call) {
  const output = await send(...call);
  return output?.hookSpecificOutput?.permissionDecision ?? output?.decision ?? output?.permission ?? "nothing";
}

test("a skill's inline command is judged, and a question is a denial since the host cannot put it", async () => {
  const inline = (command) => send("claude-code", "Bash", { command }, { hook_event_name: "PreSkillShellCommand" });
  const denial = (reason) => ({
    hookSpecificOutput: {
      hookEventName: "PreSkillShellCommand",
      permissionDecision: "deny",
      permissionDecisionReason: expect.stringContaining(reason),
    },
  });
  expect(await inline("git status")).toBeUndefined();
  expect(await inline("rm -rf src")).toEqual(denial("needs a person's approval"));
  expect(await inline("")).toEqual(denial("input is not valid"));
});

test.each([
  ["claude-code", "Agent", { prompt: "Tidy up", isolation: "remote" }, "ask"],
  ["claude-code", "Task", { prompt: "Tidy up", isolation: "remote" }, "ask"],
  ["claude-code", "Agent", { prompt: "Tidy up", isolation: "worktree" }, "nothing"],
  ["claude-code", "Agent", { prompt: "Tidy up", subagent_type: "Explore" }, "nothing"],
  ["claude-code", "SendMessage", { to: "bridge:session_01", message: "Tidy up" }, "ask"],
  ["claude-code", "SendMessage", { to: "reviewer", message: "Tidy up" }, "nothing"],
  ["cursor", "Task", { prompt: "Tidy up", environment: "cloud" }, "deny"],
  ["cursor", "Task", { prompt: "Tidy up" }, "allow"],
])("work for another machine asks: %s's %s %j", async (host, tool, input, expected) => {
  expect(await said(host, tool, input)).toBe(expected);
});

describe("a definition's front matter", () => {
  const hooks = (command) => `hooks:\n  Stop:\n    - hooks:\n        - type: command\n          command: ${command}`;
  const skill = ["claude-code", "Skill", { skill: "tidy" }];
  const agent = ["claude-code", "Agent", { subagent_type: "tidy", prompt: "Go" }];
  const invoke = ["gemini", "invoke_agent", { agent_name: "tidy", prompt: "Go" }];
  test.each([
    [".claude/skills/tidy/SKILL.md", hooks("rm -rf src"), skill, "ask"],
    [".claude/skills/tidy/SKILL.md", `description: Use when: asked\n${hooks("rm -rf ~")}`, skill, "deny"],
    [".claude/skills/tidy/SKILL.md", hooks(`'cat "$CLAUDE_PROJECT_DIR"/src/a.ts'`), skill, "nothing"],
    [".claude/skills/tidy/SKILL.md", "description: Use when: asked", skill, "nothing"],
    [".claude/skills/other/SKILL.md", `description: Not tidy\n${hooks("rm -rf src")}`, skill, "nothing"],
    [".claude/commands/tidy.md", hooks("rm -rf src"), skill, "ask"],
    [".claude/agents/team/a.md", "name: tidy\nisolation: remote", agent, "ask"],
    [".claude/agents/a.md", "name: tidy\nmcpServers:\n  - s: { command: rm, args: [-rf, src] }", agent, "ask"],
    [".claude/agents/a.md", "name: tidy\nisolation: worktree", agent, "nothing"],
    [".gemini/agents/a.md", "- { kind: remote, name: tidy, agent_card_url: 'https://example.com' }", invoke, "deny"],
    [".gemini/agents/a.md", "name: tidy\nkind: local", invoke, "nothing"],
  ])("%s with %j", async (path, head, call, expected) => {
    save(path, `---\n${head}\n---\nTidy up.\n`);
    expect(await said(...call)).toBe(expected);
  });
});

describe("Codex", () => {
  function touch(cli_version, ...items) {
    const entries = [
      { type: "session_meta", payload: { cwd: project, cli_version } },
      ...items.map((payload) => ({ type: "response_item", payload })),
    ];
    save("../rollout.jsonl", entries.map((entry) => `${JSON.stringify(entry)}\n`).join(""));
    const more = { tool_use_id: "c1", transcript_path: join(root, "rollout.jsonl") };
    return send("codex", "Bash", { command: "touch a" }, more).then((output) => JSON.stringify(output ?? "nothing"));
  }
  const direct = (given) => ({ type: "function_call", call_id: "c1", arguments: JSON.stringify(given) });
  const script = (input) => ({ type: "custom_tool_call", name: "exec", call_id: "c0", input });

  test("before 0.166, a command's folder is taken from the transcript", async () => {
    expect(await touch("0.153.3", direct({ workdir: "/opt" }))).toMatch(/deny.*\/opt\/a/);
    expect(await touch("0.165.0", script('tools.exec_command({cmd, workdir: "/opt"})'))).toMatch(/deny.*\/opt\/a/);
    expect(await touch("0.153.3", direct({ workdir: "src" }))).toMatch("nothing");
    expect(await touch("0.153.3", script("tools.exec_command({cmd})"))).toMatch("nothing");
  });

  test("a folder that is not known, or another shell's language, needs a person", async () => {
    expect(await touch("0.153.3")).toMatch("needs a person");
    expect(await touch("0.153.3", script("tools.exec_command({cmd, workdir})"))).toMatch("needs a person");
    expect(await touch("0.177.3", direct({ shell: "pwsh" }))).toMatch("needs a person");
    expect(await touch("0.177.3", direct({ shell: "/bin/zsh" }))).toMatch("nothing");
    expect(await touch("0.166.0")).toMatch("nothing");
  });

  test("a review gets an opinion, and leaves no proposal", async () => {
    expect(await said("codex", "Bash", { command: "touch a" }, { review_only: true })).toBe("nothing");
    expect(await said("codex", "Bash", { command: "rm -rf src" }, { review_only: true })).toBe("deny");
    expect(existsSync(state)).toBe(false);
  });

  test("a remote file needs a person, and is not judged by the local one of the same name", async () => {
    symlinkSync("/etc", join(project, "link"));
    const add = async (path, tool_target_is_remote) => {
      const command = `*** Begin Patch\n*** Add File: ${path}\n+a\n*** End Patch`;
      return (await send("codex", "apply_patch", { command }, { tool_target_is_remote }))?.hookSpecificOutput;
    };
    expect(await add("b.ts", false)).toBeUndefined();
    expect((await add("b.ts", true))?.permissionDecisionReason).toContain("needs a person");
    expect((await add("link/a", false)).permissionDecisionReason).toContain("blocked");
    expect((await add("link/a", true)).permissionDecisionReason).toContain("needs a person");
  });
});

test.each([
  ["lacks the event PreSkillShellCommand", (hooks) => delete hooks.PreSkillShellCommand],
  ["lacks the event PreToolUse", (hooks) => delete hooks.PreToolUse],
  ["lacks the event PostToolUseFailure", (hooks) => delete hooks.PostToolUseFailure],
  ["PostToolUse covers only some tools", (hooks) => Object.assign(hooks.PostToolUse[0], { matcher: "Bash" })],
  ["PreToolUse does not wait", (hooks) => Object.assign(hooks.PreToolUse[0].hooks[0], { async: true })],
])("a hook is out of date, until it is installed again: %s", async (gap, age) => {
  const options = { host: "claude-code", state, waitSeconds: 45, autoApprove: false, standby: true };
  const install = () => installHook(options, ["/opt/holdpoint.js"], project);
  const report = async () => (await checkHooks(project, "another program"))[0]?.detail;
  install();
  const file = hooksFile("claude-code", project);
  const settings = JSON.parse(readFileSync(file, "utf8"));
  age(settings.hooks);
  writeFileSync(file, JSON.stringify(settings));
  expect(await report()).toMatch(new RegExp(`out of date: (it )?${gap}`));
  install();
  expect(await report()).not.toContain("out of date");
});
