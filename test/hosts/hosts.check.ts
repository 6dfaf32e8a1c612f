import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { processesWith } from "../support/processes.ts";
import { PATIENTLY, Stack, writeFiles } from "../support/stack.ts";
import { HOSTS, playOn } from "./hosts.ts";

describe.each(Object.keys(HOSTS))("the real %s", (name) => {
  const host = HOSTS[name];
  let stack: Stack;
  let home: string;

  const exists = (path) => existsSync(stack.path(path));
  async function install(...flags) {
    const env = {
      HOME: home,
      CLAUDE_CONFIG_DIR: "",
      CODEX_HOME: "",
      GEMINI_CLI_HOME: "",
      COPILOT_HOME: "",
      PI_CODING_AGENT_DIR: "",
      XDG_CONFIG_HOME: "",
    };
    expect((await stack.spawn(["install", name, ...flags], { env }).finished).code).toBe(0);
  }

  const play = async (calls, ...more) =>
    (await playOn(name, calls, { cwd: stack.workspace, env: { HOME: home } }, ...more)).told;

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
    test("a patch through the shell is judged by its files, and applied", async () => {
      const patch = (file) => `apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: ${file}\n+text\n*** End Patch\nEOF`;
      const inLoginShell = (cmd) => ({ name: "exec_command", input: { cmd } });
      const told = await play([
        host.shell(patch("one.txt")),
        inLoginShell(`cd kept && ${patch("two.txt")}`),
        host.shell(patch(join(home, ".bashrc"))),
      ]);
      expect([exists("one.txt"), exists("kept/two.txt")], told.join("\n")).toEqual([true, true]);
      expect(told[2]).toContain("Holdpoint blocked this");
    });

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
