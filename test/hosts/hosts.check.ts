import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { processesWith } from "../support/processes.ts";
import { PATIENTLY, Stack, writeFiles } from "../support/stack.ts";
import { scriptedModel, type ToolCall } from "./scripted-model.ts";
import { toolPath } from "./tools.ts";

/** Each host runs with its own prompts and sandbox off, so that only Holdpoint can be what stops a tool. */
const HOSTS = {
  codex: {
    files: { ".codex/config.toml": 'model = "gpt-5.5"\nmodel_provider = "scripted"\n' },
    hooks: ".codex/hooks.json",
    shell: (cmd, workdir) => ({ name: "exec_command", input: { cmd, workdir, login: false } }),
    write: (path) => ({ name: "apply_patch", input: `*** Begin Patch\n*** Add File: ${path}\n+text\n*** End Patch` }),
    start: (url) => ({
      command: [
        ...[process.execPath, toolPath("@openai/codex/bin/codex.js"), "exec", "--skip-git-repo-check"],
        ...["--dangerously-bypass-hook-trust", "--dangerously-bypass-approvals-and-sandbox"],
        ...["-c", `model_providers.scripted={name="scripted",base_url="${url}/v1",wire_api="responses"}`, "go"],
      ],
    }),
  },
  gemini: {
    files: { ".gemini/settings.json": '{ "security": { "auth": { "selectedType": "gemini-api-key" } } }' },
    hooks: ".gemini/settings.json",
    shell: (command) => ({ name: "run_shell_command", input: { command } }),
    write: (file_path) => ({ name: "write_file", input: { file_path, content: "text\n" } }),
    start: (url) => ({
      command: [process.execPath, toolPath(".bin/gemini"), "--yolo", "--model", "gemini-2.5-flash", "--prompt", "go"],
      env: { GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: "unused", GEMINI_CLI_TRUST_WORKSPACE: "true" },
    }),
  },
  "claude-code": {
    files: {},
    hooks: ".claude/settings.json",
    shell: (command) => ({ name: "Bash", input: { command } }),
    write: (file_path) => ({ name: "Write", input: { file_path, content: "text\n" } }),
    start: (url, allowed = "Bash,Write", prompt = "go") => ({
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

describe.each(Object.keys(HOSTS))("the real %s", (name) => {
  const host = HOSTS[name];
  let stack: Stack;
  let home: string;

  const exists = (path) => existsSync(stack.path(path));
  async function install(...flags) {
    const env = { HOME: home, CLAUDE_CONFIG_DIR: "", CODEX_HOME: "", GEMINI_CLI_HOME: "" };
    expect((await stack.spawn(["install", name, ...flags], { env }).finished).code).toBe(0);
  }

  /** One whole run of the host, with nothing of this machine's environment. Returns what the model was told. */
  async function play(calls: ToolCall[], ...more) {
    const model = await scriptedModel(calls);
    const { command, env } = host.start(model.url, ...more);
    const options = { cwd: stack.workspace, env: { PATH: process.env.PATH, HOME: home, ...env }, timeout: 150_000 };
    const child = spawn(command[0], command.slice(1), { ...options, stdio: ["ignore", "pipe", "pipe"] });
    let output = "";
    for (const stream of [child.stdout, child.stderr]) {
      stream.on("data", (chunk) => {
        output += chunk;
      });
    }
    await once(child, "close").finally(model.close);
    expect(model.told, output).toHaveLength(calls.length);
    return model.told;
  }

  beforeAll(async () => {
    stack = await Stack.start({ files: { "held/a.ts": "a\n", "kept/b.ts": "b\n", "notes.txt": "from the notes\n" } });
    home = join(stack.root, "home");
    writeFiles(home, { "precious.txt": "", ...host.files });
    await install();
  });
  afterAll(() => stack.dispose());

  test("a safe command runs, a destructive one does not, and a held one runs after approval", async () => {
    const playing = play([
      host.shell("cat notes.txt"),
      host.shell("ls missing"),
      host.write(stack.path("new.txt")),
      host.shell(`rm -r ${home}`),
      host.write(stack.path("secrets.json")),
      host.shell("rm -r held"),
    ]);
    playing.catch(() => {});
    await expect
      .poll(() => stack.json("pending"), { ...PATIENTLY, interval: 1000 })
      .toMatchObject([{ summary: "rm -r held" }]);
    expect(exists("held")).toBe(true);
    // A host that gave each call its own environment, or ended what a hook leaves, would lose the standby's speed.
    expect(processesWith("hook-standby", `HOME=${home}`)).toHaveLength(1);
    await stack.cli("approve", (await stack.json("pending"))[0].id);

    const [read, , , destructive, protectedFile] = await playing;
    expect(read).toContain("from the notes");
    expect(stack.read("new.txt")).toBe("text\n");
    expect(destructive).toContain("Holdpoint blocked this");
    expect(protectedFile).toContain("Holdpoint blocked this");
    expect([existsSync(join(home, "precious.txt")), exists("secrets.json"), exists("held")]).toEqual([
      true,
      false,
      false,
    ]);

    const ends = await stack.sql(
      "SELECT JSONExtractString(data, 'state') AS state FROM events WHERE type = 'ended' ORDER BY seq",
    );
    expect(ends.map(({ state }) => state)).toEqual([
      "succeeded",
      "failed",
      "succeeded",
      "blocked",
      "blocked",
      "succeeded",
    ]);
  });

  test("with Holdpoint down, nothing runs", async () => {
    await stack.kill();
    for (const told of await play([host.shell("touch ran"), host.write(stack.path("ran"))]))
      expect(told).toContain("not running");
    expect(exists("ran")).toBe(false);
  });

  test("with no server, a safe command runs and a question that nobody answers does not", async () => {
    await install("--local");
    await play([host.shell("touch local"), host.shell("rm -r kept")]);
    expect([exists("local"), exists("kept")]).toEqual([true, true]);
  });

  if (name === "codex") {
    test("a command's own folder is not taken for the workspace", async () => {
      expect(await play([host.shell("cat passwd", "/etc")])).toEqual([
        expect.stringContaining("outside the workspace"),
      ]);
    });
  }

  if (name === "claude-code") {
    const skill = (head, body) =>
      writeFiles(stack.workspace, {
        ".claude/skills/tidy/SKILL.md": `---\ndescription: Tidies up\n${head}\n---\n${body}\n`,
        "drafts/a.md": "a\n",
      });
    const useSkill = { name: "Skill", input: { skill: "tidy" } };

    test.each([
      ["the model's Skill tool", [useSkill], "go"],
      ["a typed slash command", [], "/tidy"],
    ])("a skill's inline command is judged, through %s", async (_way, calls, prompt) => {
      await install("--local");
      rmSync(stack.path("inline"), { force: true });
      skill("", "!`touch inline`");
      await play(calls, "Bash,Skill", prompt);
      expect(exists("inline")).toBe(true);
      skill("", "!`rm -r drafts`");
      await play(calls, "Bash,Skill", prompt);
      expect(exists("drafts")).toBe(true);
    });

    test("a hook that a skill brings is judged when the model loads the skill", async () => {
      await install("--local");
      const bring = (command) => skill(`hooks: { Stop: [{ hooks: [{ type: command, command: ${command} }] }] }`, "Go.");
      bring("touch brought");
      await play([useSkill], "Skill");
      expect(exists("brought")).toBe(true);
      bring("rm -r drafts");
      await play([useSkill], "Skill");
      expect(exists("drafts")).toBe(true);
    });

    test("only --auto-approve skips the host's own prompt", async () => {
      await play([host.shell("touch approved")], "Read");
      expect(exists("approved")).toBe(false);
      await install("--local", "--auto-approve");
      await play([host.shell("touch approved")], "Read");
      expect(exists("approved")).toBe(true);
    });
  }

  test("with Holdpoint's program gone, nothing runs", async () => {
    const file = join(home, host.hooks);
    writeFileSync(file, readFileSync(file, "utf8").replaceAll("dist/holdpoint.js", "gone/holdpoint.js"));
    await play([host.shell("touch ran")]);
    expect(exists("ran")).toBe(false);
  });
});
