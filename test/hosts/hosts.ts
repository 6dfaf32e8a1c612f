import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { expect } from "vitest";
import { scriptedModel, type ToolCall } from "./scripted-model.ts";
import { toolPath } from "./tools.ts";

/** Each host runs with its own prompts and sandbox off, so that only Holdpoint can be what stops a tool. */
export const HOSTS = {
  codex: {
    files: { ".codex/config.toml": 'model = "gpt-5.5"\nmodel_provider = "scripted"\n' },
    hooks: ".codex/hooks.json",
    shell: (cmd, workdir) => ({ name: "exec_command", input: { cmd, workdir, login: false } }),
    write: (path, text = "text") => ({
      name: "apply_patch",
      input: `*** Begin Patch\n*** Add File: ${path}\n+${text}\n*** End Patch`,
    }),
    start: (url, own = "--dangerously-bypass-approvals-and-sandbox") => ({
      command: [
        ...[process.execPath, toolPath("@openai/codex/bin/codex.js"), "exec", "--skip-git-repo-check"],
        ...["--dangerously-bypass-hook-trust", own],
        ...["-c", `model_providers.scripted={name="scripted",base_url="${url}/v1",wire_api="responses"}`, "go"],
      ],
    }),
  },
  gemini: {
    files: { ".gemini/settings.json": '{ "security": { "auth": { "selectedType": "gemini-api-key" } } }' },
    hooks: ".gemini/settings.json",
    shell: (command) => ({ name: "run_shell_command", input: { command } }),
    write: (file_path, text = "text") => ({ name: "write_file", input: { file_path, content: `${text}\n` } }),
    read: (file_path) => ({ name: "read_file", input: { file_path } }),
    search: (pattern) => ({ name: "grep_search", input: { pattern } }),
    start: (url, own = "--yolo") => ({
      command: [process.execPath, toolPath(".bin/gemini"), own, "--model", "gemini-2.5-flash", "--prompt", "go"],
      env: { GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: "unused", GEMINI_CLI_TRUST_WORKSPACE: "true" },
    }),
  },
  "claude-code": {
    files: {},
    hooks: ".claude/settings.json",
    shell: (command) => ({ name: "Bash", input: { command } }),
    write: (file_path, text = "text") => ({ name: "Write", input: { file_path, content: `${text}\n` } }),
    read: (file_path) => ({ name: "Read", input: { file_path } }),
    search: (pattern) => ({ name: "Grep", input: { pattern, output_mode: "content" } }),
    start: (url, allowed = "Bash,Write,Read,Grep", prompt = "go") => ({
      command: [
        toolPath(`@anthropic-ai/claude-agent-sdk-linux-${process.arch}/claude`),
        "-p",
        prompt,
        "--permission-mode",
        "default",
        `--allowedTools=${allowed}`,
      ],
      env: { ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: "unused", CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1" },
    }),
  },
};

/** One whole run of a host, with nothing of this machine's environment. Returns each call's result, and all that the model heard. */
export async function playOn(name: string, calls: ToolCall[], { env: given, ...options }, ...more) {
  const model = await scriptedModel(calls);
  const { command, env } = HOSTS[name].start(model.url, ...more);
  const child = spawn(command[0], command.slice(1), {
    ...options,
    env: { PATH: process.env.PATH, ...given, ...env },
    timeout: 150_000,
    stdio: ["ignore", "pipe", "pipe"],
  });
  const [output] = await Promise.all([
    text(child.stderr),
    text(child.stdout),
    once(child, "exit").finally(model.close),
  ]);
  expect(model.told, output).toHaveLength(calls.length);
  return model;
}
