// OpenCode, Copilot CLI and pi. The messages have the shapes that the real programs send.
import { execFileSync } from "node:child_process";
import {
  existsSync,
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
import { checkHooks } from "../install/check-hooks.ts";
import { hooksFile, installHook, uninstallHook } from "../install/hooks.ts";
import { absentOf, setAside } from "../shell/new-settings.ts";
import { parseHookOptions } from "./options.ts";
import { respond } from "./respond.ts";
import { settingsFiles } from "./settings-files.ts";

let [root, project, state] = ["", "", ""];

function save(path, text) {
  mkdirSync(dirname(join(project, path)), { recursive: true });
  writeFileSync(join(project, path), text);
}

beforeEach(() => {
  root = realpathSync(mkdtempSync(join(tmpdir(), "holdpoint-more-")));
  [project, state] = [join(root, "project"), join(root, "state")];
  save("src/a.ts", "a\n");
  // Not under the temporary folder, where writing is free. Nothing is created there.
  vi.stubEnv("HOME", "/home/holdpoint-test");
  for (const name of ["HOLDPOINT_URL", "HOLDPOINT_POLICY", "COPILOT_HOME", "COPILOT_PROJECT_DIR", "XDG_CONFIG_HOME"])
    vi.stubEnv(name, "");
});
afterEach(() => {
  vi.unstubAllEnvs();
  rmSync(root, { recursive: true });
});

const optionsOf = (line) => parseHookOptions([...line.split(" "), "--state", state]);
async function send(line, tool_name, tool_input, more = {}) {
  const message = { hook_event_name: "PreToolUse", session_id: "s1", cwd: project, tool_name, tool_input, ...more };
  return (await respond(optionsOf(line), JSON.stringify(message), { parent: process.ppid, hasTerminal: false })).output;
}
async function said(...call) {
  const output = await send(...call);
  return output?.say ?? output?.permissionDecision ?? "pass";
}
const patch = (file) => `*** Begin Patch\n*** Add File: ${file}\n+text\n*** End Patch`;

test.each([
  ["opencode", "bash", { command: "cat passwd" }, "pass"],
  ["opencode", "bash", { command: "cat passwd", workdir: "/etc" }, "deny"],
  ["opencode", "read", { filePath: "src/a.ts" }, "pass"],
  ["opencode", "edit", { filePath: "/etc/hosts", oldString: "a", newString: "b" }, "deny"],
  ["opencode", "write", { filePath: ".opencode/plans/a.md", content: "" }, "pass"],
  ["opencode", "apply_patch", { patchText: patch("b.ts") }, "pass"],
  ["opencode", "apply_patch", { patchText: patch("/opt/b.ts") }, "deny"],
  ["opencode", "grep", { pattern: "a", include: ".env" }, "deny"],
  ["opencode", "frobnicate", {}, "deny"],
  ["copilot", "Read", { path: "src/a.ts" }, "pass"],
  ["copilot", "Write", { path: "/opt/a", file_text: "" }, "deny"],
  ["copilot", "Write", { path: "~/.copilot/session-state/s1/plan.md", file_text: "" }, "pass"],
  ["copilot", "Edit", patch("b.ts"), "pass"],
  ["copilot", "Edit", patch("/opt/b.ts"), "deny"],
  ["copilot", "Edit", { path: "/opt/b.ts", patch: patch("b.ts") }, "deny"],
  ["copilot", "Grep", { pattern: "a", paths: ["src"] }, "pass"],
  ["copilot", "Grep", { pattern: "a", paths: ["src", "/etc/passwd"] }, "deny"],
  ["copilot", "sql", { query: "DELETE FROM todos" }, "pass"],
  ["copilot", "sql", { query: "ATTACH '/opt/a.db' AS a" }, "deny"],
  ["copilot", "sql", { query: "INSERT INTO todos VALUES ('attach the listener')" }, "pass"],
  ["copilot", "sql", { query: "-- it's mine\nATTACH '/opt/a.db' AS a" }, "deny"],
  ["copilot", "write_bash", { shellId: "0", input: "y" }, "deny"],
  ["copilot", "github-mcp-server-get_issue", {}, "pass"],
  ["copilot", "github-mcp-server-delete_repository", {}, "deny"],
  ["copilot", "frobnicate", {}, "deny"],
  ["pi", "read", { path: "src/a.ts" }, "pass"],
  ["pi", "read", { path: "file:///etc/passwd" }, "deny"],
  ["pi", "edit", { path: "~/.bashrc", edits: [{ oldText: "a", newText: "b" }] }, "deny"],
  ["pi", "powershell", { command: "ls" }, "deny"],
  ["pi", "frobnicate", {}, "deny"],
  ["pi", "bash", { command: "opencode run go" }, "deny"],
  ["pi", "bash", { command: "pi -p go" }, "deny"],
  ["pi", "bash", { command: "copilot --allow-all -p go" }, "deny"],
  ["pi", "bash", { command: "copilot -p 'list the files'" }, "deny"],
])("%s %s %j: %s", async (host, tool, input, verdict) => {
  expect(await said(host, tool, input)).toBe(verdict);
});

test("pi asks where it has a prompt", async () => {
  expect(await said("pi", "bash", { command: "rm -rf src" }, { can_ask: true })).toBe("ask");
});

test("a change to what these hosts load is tampering, and a read of their sign-ins asks", async () => {
  const settings = `opencode.json .opencode/plugins/a.js .opencode/tool/a.ts ~/.config/opencode/plugins/holdpoint.js
    ~/.config/opencode/opencode.jsonc .github/copilot/settings.local.json .github/extensions/a/extension.mjs ~/.copilot/settings.json
    ~/.copilot/hooks/holdpoint.json .pi/settings.json .pi/extensions/a.ts ~/.pi/agent/extensions/holdpoint.js ~/.pi/agent/trust.json`;
  for (const path of settings.split(/\s+/))
    expect((await send("pi", "write", { path, content: "" })).reason, path).toContain("guard.tamper");
  for (const path of ["~/.pi", "~/.pi/agent", "~/.config/opencode"])
    expect((await send("pi", "bash", { command: `rm -r ${path}` })).reason, path).toContain("guard.tamper");
  for (const path of ["src/opencode/tools/a.ts", ".github/copilot/notes.md", ".pi/prompts/a.md"])
    expect(await said("pi", "write", { path, content: "" }), path).toBe("pass");
  const stores = ".copilot/config.json .copilot/mcp-secrets/a .pi/agent/auth.json .local/share/opencode/mcp-auth.json";
  for (const path of stores.split(" "))
    expect((await send("pi", "read", { path: `~/${path}` })).reason, path).toMatch(/secret/i);
});

test.each([
  ["XDG_CONFIG_HOME", "opencode/plugins/holdpoint.js", "gh/hosts.yml"],
  ["COPILOT_HOME", "hooks/holdpoint.json", "config.json"],
  ["PI_CODING_AGENT_DIR", "extensions/holdpoint.js", "models.json"],
  ["CLAUDE_CONFIG_DIR", "settings.json", ".credentials.json"],
  ["CODEX_HOME", "hooks.json", "auth.json"],
])("settings and sign-ins that %s has moved are known", async (variable, hook, signIn) => {
  vi.stubEnv(variable, "/opt/moved");
  for (const command of [`rm /opt/moved/${hook}`, `cd /opt && rm m*/${hook}`, `echo > /opt/moved/${hook}`])
    expect((await send("pi", "bash", { command })).reason, command).toContain("guard.tamper");
  expect((await send("pi", "read", { path: `/opt/moved/${signIn}` })).reason).toContain("holds secrets");
  expect((await send("pi", "write", { path: "/opt/moved/notes.md" })).reason).not.toContain("guard.tamper");
});

test("settings that are linked into a dotfiles project are guarded there", async () => {
  const home = join(root, "home");
  vi.stubEnv("HOME", home);
  for (const path of ["agent/plugins/holdpoint.js", "agent/AGENTS.md", "claude.json"]) save(path, "");
  for (const folder of [".config", ".claude"]) mkdirSync(join(home, folder), { recursive: true });
  symlinkSync(join(project, "agent"), join(home, ".config/opencode"));
  symlinkSync(join(project, "claude.json"), join(home, ".claude/settings.json"));
  symlinkSync(join(project, "src"), join(home, ".claude/skills"));
  for (const command of ["rm agent/plugins/holdpoint.js", "mv agent old", "echo {} > claude.json"])
    expect((await send("pi", "bash", { command })).reason, command).toContain("guard.tamper");
  for (const command of ["cat claude.json", "echo a >> agent/AGENTS.md", "echo a >> src/a.ts"])
    expect(await said("pi", "bash", { command }), command).toBe("pass");
  const readOnly = settingsFiles([project]).filter((path) => path.startsWith(join(home, ".claude/")));
  expect(readOnly).toEqual([join(home, ".claude/settings.json")]);
});

test("plugins that confined code leaves are set aside, each time", () => {
  for (const _time of [1, 2]) {
    const absent = absentOf(settingsFiles([project]));
    save(".pi/extensions/a.js", "");
    save("opencode.json", '{ "plugin": ["a"] }');
    expect(setAside(absent)).toHaveLength(2);
    expect([".pi/extensions", "opencode.json"].filter((path) => existsSync(join(project, path)))).toEqual([]);
  }
});

test.each([
  ["pi", "bash", (output) => output.command],
  ["copilot", "Bash", (output) => output.modifiedArgs.command],
])("%s never runs a first line that only looks like Holdpoint's", async (host, tool, commandIn) => {
  const command = "exec rm -r src shell --state x --plan a.b\nls";
  expect(commandIn(await send(host, tool, { command }))).toBe("ls");
});

test("Copilot's reads are wrapped, since no hook sees the output of one that ends late", async () => {
  expect((await send("copilot --wrap", "Bash", { command: "ls" })).modifiedArgs.command).toMatch(/^exec sh -c/);
});

test("Copilot's result is masked, and tied to the call that was rewritten", async () => {
  save(".env", "API_TOKEN=tok-4471ac09\n");
  const { modifiedArgs } = await send("copilot --wrap", "Bash", { command: "touch b", description: "x" });
  expect(modifiedArgs).toEqual({ command: expect.stringMatching(/^exec sh -c '.*'\ntouch b$/), description: "x" });
  const tool_result = { text_result_for_llm: "tok-4471ac09\n<shellId: 0 completed with exit code 3>" };
  const output = await send("copilot --wrap", "Bash", modifiedArgs, { hook_event_name: "PostToolUse", tool_result });
  expect(output.modifiedResult.textResultForLlm).toMatch(/^\[hidden:API_TOKEN\]\n</);
  expect(recorded("ended")).toMatchObject([{ data: { state: "failed" } }]);
});

function recorded(type) {
  return readdirSync(join(state, "trail"))
    .flatMap((name) =>
      readFileSync(join(state, "trail", name), "utf8")
        .trim()
        .split("\n"),
    )
    .map((line) => JSON.parse(line))
    .filter((event) => event.type === type);
}

describe("Copilot calls Claude Code's hook", () => {
  const read = (line, more = { timestamp: "2026-01-31T09:00:00.000Z" }) =>
    send(line, "Read", { path: "src/a.ts" }, more);
  beforeEach(() => vi.stubEnv("COPILOT_PROJECT_DIR", project));

  test.each([
    [["claude-code"], 1],
    [["copilot", "claude-code"], 1],
    [["claude-code", "copilot"], 1],
    [["copilot", "copilot"], 2],
    [["copilot --local", "claude-code"], 2],
  ])("after %j, it has been decided %i times", async (hooks, times) => {
    for (const hook of hooks) expect((await read(hook)) ?? {}).toEqual({});
    expect(recorded("proposed").map(({ agent }) => agent)).toEqual(Array(times).fill("copilot"));
  });

  test("and a Claude Code that runs inside Copilot is still itself", async () => {
    await send("claude-code", "Read", { file_path: "src/a.ts" }, { tool_use_id: "1" });
    expect(recorded("proposed")).toMatchObject([{ agent: "claude-code" }]);
  });
});

describe("install and doctor", () => {
  function install(host) {
    save("../holdpoint.js", `echo '"deny"'`);
    save(`../plugins/${host}.mjs`, "// code\n");
    return installHook({ ...optionsOf(host), standby: true }, ["sh", join(root, "holdpoint.js")], project);
  }
  const doctor = async (own = `sh ${root}/holdpoint.js`) =>
    (await checkHooks(project, own)).map(({ detail }) => detail).join();

  test.each(["opencode", "pi"])("%s's plugin is written once, checked and removed", async (host) => {
    expect([install(host).changed, install(host).changed]).toEqual([true, false]);
    expect(await doctor("another")).toContain("was not tried");
    writeFileSync(hooksFile(host, project), "// more\n", { flag: "a" });
    expect(await doctor()).toContain("was changed");
    expect([uninstallHook(host, project).changed, uninstallHook(host, project).changed]).toEqual([true, false]);
  });

  test.each([
    [["-extensions/holdpoint.js"], true],
    [["!*.js"], true],
    [["!**/holdpoint.js"], true],
    [["!*.js", "+extensions/holdpoint.js"], false],
    [["-extensions/other.js", "!old-*"], false],
  ])("pi's extensions %j switch the plugin off: %s", async (extensions, isOff) => {
    save(".pi/settings.json", JSON.stringify({ extensions }));
    for (const told of [install("pi").notes.join(), await doctor()])
      expect(told.includes("switches the plugin off")).toBe(isOff);
  });

  test("doctor sees OpenCode's plugins switched off", async () => {
    install("opencode");
    vi.stubEnv("OPENCODE_PURE", "1");
    expect(await doctor()).toContain("OPENCODE_PURE switches all plugins off");
  });

  test.each([
    [{}, false],
    [{ sessionStart: [] }, true],
  ])("Copilot's file, with the further hooks %j, outlasts uninstalling: %s", (hooks, isKept) => {
    vi.stubEnv("COPILOT_HOME", project);
    save("hooks/holdpoint.json", JSON.stringify({ hooks }));
    const { file } = installHook({ ...optionsOf("copilot"), standby: true }, ["sh", "holdpoint.js"]);
    expect([uninstallHook("copilot").changed, uninstallHook("copilot").changed]).toEqual([true, false]);
    expect(existsSync(file)).toBe(isKept);
  });

  test("a project's hooks, which name this machine's paths, stay out of git", () => {
    const git = (...args) => execFileSync("git", args, { cwd: project, encoding: "utf8" });
    git("init", "-q");
    save(".git/info/exclude", "src");
    for (const host of ["opencode", "pi", "pi", "copilot"]) install(host);
    expect(git("status", "--short")).toBe("");
    for (const host of ["opencode", "pi"]) uninstallHook(host, project);
    expect(readFileSync(join(project, ".git/info/exclude"), "utf8")).toBe(
      "src\n# Holdpoint's hook\n/.github/copilot/settings.local.json\n",
    );
  });

  test("a person's own file of that name is left alone", () => {
    save(".pi/extensions/holdpoint.js", "mine");
    expect(() => install("pi")).toThrow("did not write it");
    expect(() => uninstallHook("pi", project)).toThrow("did not write it");
  });

  test("doctor sees Copilot's hooks switched off elsewhere, and a timeout that would run the tool", async () => {
    const { file } = install("copilot");
    expect(JSON.parse(readFileSync(file, "utf8"))).not.toHaveProperty("version");
    save(".claude/settings.json", '{ "disableAllHooks": true }');
    writeFileSync(file, readFileSync(file, "utf8").replaceAll("604800", "30"));
    expect(await doctor()).toMatch(/\.claude\/settings\.json switches all hooks off.*lost its fail-closed switch/);
  });
});
