import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, realpathSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { text } from "node:stream/consumers";
import { expect, onTestFinished } from "vitest";
import { removeScratch } from "./processes.ts";
import { BWRAP, commitAll, putFiles } from "./sandbox.ts";

const PROGRAM = resolve("dist/holdpoint.js");

interface Setting {
  files?: Record<string, string>;
  home?: Record<string, string>;
  env?: Record<string, string>;
  policy?: string;
  isRepository?: boolean;
}

/** A scratch project with the built hook installed. This does a host's part, in Claude Code's dialect; `test:hosts` has the real ones. */
export function hooked({ files = {}, home: atHome = {}, env: more, policy, isRepository }: Setting = {}) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "holdpoint-hooked-")));
  onTestFinished(() => removeScratch(root));
  const home = join(root, "home");
  const workspace = join(home, "project");
  putFiles(workspace, files);
  putFiles(home, { ".gitconfig": "[user]\nname = Test\nemail = test@example.com\n", ...atHome });
  if (policy) putFiles(root, { "policy.yaml": policy });
  if (isRepository) commitAll(workspace);
  const env = {
    PATH: `${dirname(process.execPath)}:/usr/bin:/bin`,
    HOME: home,
    SHELL: "/bin/bash",
    HOLDPOINT_BWRAP: BWRAP,
    ...more,
  };
  const cli = (...args) => spawnSync(process.execPath, [PROGRAM, ...args], { cwd: workspace, env, encoding: "utf8" });
  const installed = cli("install", "claude-code", ...(policy ? ["--policy", join(root, "policy.yaml")] : []));
  expect(installed.status, installed.stderr).toBe(0);
  const settings = JSON.parse(readFileSync(join(home, ".claude/settings.json"), "utf8"));
  const options = { cwd: workspace, env: { ...env, ...settings.env, CLAUDE_CODE_SESSION_ID: "s1" } };
  let calls = 0;

  function hook(hook_event_name, call, extra = {}) {
    const input = JSON.stringify({ hook_event_name, session_id: "s1", cwd: workspace, ...call, ...extra });
    const run = spawnSync("sh", ["-c", settings.hooks[hook_event_name][0].hooks[0].command], {
      ...options,
      input,
      encoding: "utf8",
    });
    expect([run.status, run.stderr]).toEqual([0, ""]);
    return JSON.parse(run.stdout || "{}");
  }

  /** The first hook of a call, and the means to go on with it. */
  function begin(tool_name, tool_input) {
    const call = { tool_name, tool_input, tool_use_id: `call-${calls++}` };
    const { permissionDecision: decision, permissionDecisionReason: reason } =
      hook("PreToolUse", call).hookSpecificOutput ?? {};
    const line = `eval '${tool_input.command?.replaceAll("'", `'"'"'`)}' && pwd -P >| /dev/null`;
    const argv = [settings.env.CLAUDE_CODE_SHELL_PREFIX, line];
    return {
      ...{ decision, reason, argv },
      start: (own = {}) => spawn(argv[0], [line], { ...options, stdio: ["ignore", "pipe", "pipe"], ...own }),
      end: (tool_response = {}) => hook("PostToolUse", call, { tool_response }),
    };
  }

  /** A whole call. A question is answered with yes. */
  async function shell(command: string) {
    const call = begin("Bash", { command });
    expect(call.decision, call.reason).not.toBe("deny");
    const child = call.start();
    const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "exit")]);
    return { stdout, stderr, code, asked: call.reason, notice: call.end().systemMessage };
  }

  const path = (name: string) => resolve(workspace, name.replace(/^~/, home));
  const read = (name: string) => existsSync(path(name)) && readFileSync(path(name), "utf8");
  const json = (...args) => JSON.parse(cli("--json", ...args).stdout);
  return {
    root,
    home,
    workspace,
    state: join(home, ".local/state/holdpoint"),
    installed,
    options,
    cli,
    json,
    begin,
    shell,
    path,
    read,
  };
}
