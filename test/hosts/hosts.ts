import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { join as quoteAll } from "shlex";
import { expect } from "vitest";
import { scriptedModel, type ToolCall } from "./scripted-model.ts";
import { toolPath } from "./tools.ts";

const morePath = (path) => `${process.env.TEST_MORE_HOSTS}/node_modules/${path}`;

/** The short form, which CI runs, does not fetch these. */
const MORE_HOSTS = {
  opencode: {
    files: {},
    hooks: ".config/opencode/plugins/holdpoint.js",
    hidesExitCode: true,
    shell: (command, workdir) => ({ name: "bash", input: { command, workdir } }),
    write: (filePath, text = "text") => ({ name: "write", input: { filePath, content: `${text}\n` } }),
    read: (filePath) => ({ name: "read", input: { filePath } }),
    search: (pattern) => ({ name: "grep", input: { pattern } }),
    start: (url, permission: object = { external_directory: "allow" }, model = "scripted") => ({
      command: [morePath(`opencode-linux-${process.arch}/bin/opencode`), "run", "go"],
      env: {
        OPENCODE_DISABLE_MODELS_FETCH: "1",
        npm_config_offline: "true",
        OPENCODE_CONFIG_CONTENT: JSON.stringify({
          permission,
          model: `local/${model}`,
          provider: {
            local: { npm: "@ai-sdk/openai-compatible", options: { baseURL: `${url}/v1` }, models: { [model]: {} } },
          },
        }),
      },
    }),
  },
  copilot: {
    files: {},
    hooks: ".copilot/hooks/holdpoint.json",
    prompt: /Holdpoint: /,
    shell: (command) => ({ name: "bash", input: { command, description: "A step" } }),
    // `create` refuses a file that is there.
    write: (path, text = "text") =>
      existsSync(path)
        ? { name: "edit", input: { path, old_str: readFileSync(path, "utf8"), new_str: `${text}\n` } }
        : { name: "create", input: { path, file_text: `${text}\n` } },
    read: (path) => ({ name: "view", input: { path } }),
    search: (pattern) => ({ name: "grep", input: { pattern, output_mode: "content" } }),
    start: (url, own = ["--allow-all", "-p", "go"], model = "scripted") => ({
      command: [morePath(`@github/copilot-linux-${process.arch}/copilot`), ...own],
      env: { COPILOT_OFFLINE: "true", COPILOT_PROVIDER_BASE_URL: `${url}/v1`, COPILOT_MODEL: model },
    }),
  },
  pi: {
    files: {
      ".pi/agent/extensions/model.js": `export default (pi) => pi.registerProvider("local", {
        baseUrl: process.env.MODEL_URL, api: "openai-completions", apiKey: "unused",
        models: [{ id: "scripted", name: "scripted", input: ["text"], contextWindow: 1e6, maxTokens: 1e4, cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 } }] })`,
    },
    hooks: ".pi/agent/extensions/holdpoint.js",
    prompt: /Allow this/,
    shell: (command) => ({ name: "bash", input: { command } }),
    write: (path, text = "text") => ({ name: "write", input: { path, content: `${text}\n` } }),
    read: (path) => ({ name: "read", input: { path } }),
    start: (url, own = ["-p", "go"]) => ({
      command: ["/mnt/node/bin/node", morePath(".bin/pi"), "--offline", "--model", "local/scripted", ...own],
      // conda-forge's Node would look for that file in the cache, which this user cannot read.
      env: { MODEL_URL: `${url}/v1`, OPENSSL_CONF: "/dev/null" },
    }),
  },
};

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
  ...(process.env.TEST_MORE_HOSTS && MORE_HOSTS),
};

/** A run on a terminal, where a person answers each of Holdpoint's questions with the next of these keys. */
export async function promptOn(name: string, calls: ToolCall[], keys: string[], { env: given, ...options }, ...more) {
  const model = await scriptedModel(calls);
  const { command, env } = HOSTS[name].start(model.url, ...more);
  const child = spawn("script", ["-qec", `stty cols 160 rows 50; exec ${quoteAll(command)}`, "/dev/null"], {
    ...options,
    env: { ...given, ...env, TERM: "xterm" },
  });
  const exited = once(child, "exit");
  let screen = "";
  child.stdout.on("data", (chunk) => (screen += chunk));
  try {
    for (const [index, key] of keys.entries()) {
      await expect.poll(() => screen, { timeout: 30_000 }).toMatch(HOSTS[name].prompt);
      await sleep(1000);
      expect(model.told).toHaveLength(index);
      screen = "";
      child.stdin.write(key);
      await expect.poll(() => model.told, { timeout: 60_000 }).toHaveLength(index + 1);
    }
    return model;
  } finally {
    child.kill();
    await exited.finally(model.close);
  }
}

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
