import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { chmodSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { describe, expect, test } from "vitest";
import { hooked } from "./support/hooked.ts";
import { putFiles, snapshot } from "./support/sandbox.ts";
import { PATIENTLY, Stack } from "./support/stack.ts";

const numbered = (count: number) =>
  Object.fromEntries(Array.from({ length: count }, (_, n) => [`many/${1000 + n}`, `file ${n}`]));
const filesBelow = (folder: string) =>
  readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name));

describe("with no server", () => {
  test("log, diff and undo work in a folder that is no repository, and an undo can be undone", async () => {
    const { shell, cli, json, read, state, options, home } = hooked({
      files: { "a.txt": "first words\n", "b.txt": "second\n" },
    });
    await shell("echo changed > a.txt");
    await shell("rm b.txt; echo new > c.txt");
    expect(json("log").map(({ summary, impact }) => [summary, impact])).toEqual([
      ["rm b.txt; echo new > c.txt", "Deletes 1 file, not in git; creates 1 file"],
      ["echo changed > a.txt", "Changes 1 file, not in git"],
    ]);
    expect(cli("diff", json("log")[1].id).stdout).toContain("-first words\n  +changed");
    for (const file of filesBelow(join(state, "changes")))
      expect(readFileSync(file, "latin1")).not.toMatch(/first words|a\.txt/);

    const above = spawnSync(process.execPath, [resolve("dist/holdpoint.js"), "undo"], { ...options, cwd: home });
    expect([above.status, read("b.txt")]).toEqual([1, false]);
    expect(cli("undo").stdout).toMatch(/restored b.txt\n {2}removed {2}c.txt/);
    const second = json("undo");
    expect(["a.txt", "b.txt", "c.txt"].map(read)).toEqual(["first words\n", "second\n", false]);
    expect(cli("undo")).toMatchObject({ status: 1, stderr: expect.stringContaining("is left to undo") });
    cli("undo", second.id);
    expect(read("a.txt")).toBe("changed\n");
    expect(
      json("log")
        .filter(({ undone }) => undone)
        .map(({ id }) => id),
    ).toEqual([second.id, json("log").at(-2).id]);
  });

  test("undo keeps the state that an apply wrote, and does not claim its resources", async () => {
    const tofu = "#!/bin/sh\necho new > terraform.tfstate; echo made > output.txt\n";
    const { shell, cli, read, path } = hooked({
      files: { "terraform.tfstate": "old\n", "bin/tofu": tofu },
      policy: "rules: [{ id: all, match: { kind: '*' }, verdict: allow }]",
    });
    chmodSync(path("bin/tofu"), 0o755);
    await shell(`PATH=${path("bin")}:/usr/bin:/bin tofu apply -auto-approve`);
    const { status, stdout } = cli("undo");
    expect([status, read("terraform.tfstate"), read("output.txt")]).toEqual([1, "new\n", false]);
    expect(stdout).toMatch(/^Not undone .*stands.*tofu apply/);
  });

  test("undo leaves later work, restores single files, and copies out what it cannot put back", async () => {
    const { shell, cli, json, read, path } = hooked({ files: { a: "a", b: "b", c: "c" } });
    await shell("echo 1 | tee a b c");
    writeFileSync(path("a"), "the person's");
    expect(json("undo", "--file", "b").restored).toEqual(["b"]);
    expect(["a", "b", "c"].map(read)).toEqual(["the person's", "b", "1\n"]);
    expect(cli("undo", "--session", "s1")).toMatchObject({
      status: 1,
      stdout: expect.stringContaining("a (changed later)"),
    });
    expect(["a", "b", "c"].map(read)).toEqual(["the person's", "b", "c"]);
    cli("undo", "--session", "s1", "--to", path("~/old"));
    expect(read("~/old/a")).toBe("a");
    expect(cli("undo", "--session", "s1", "--file", "nothing").stderr).toContain("did not change");
  });

  test("what the person or another call changes meanwhile is left, or named", async () => {
    const { begin, cli, json, read, path } = hooked({ files: { a: "a", b: "b", c: "c", "t.js": "" } });
    const [write, other] = ["a", "b"].map((name) => begin("Write", { file_path: path(name), content: "x" }));
    for (const name of ["a", "b", "c"]) writeFileSync(path(name), "x");
    write.end();
    other.end();
    const { notes } = json("undo", json("log").find(({ summary }) => summary.endsWith("/a")).id);
    expect(["a", "b", "c"].map(read)).toEqual(["a", "x", "x"]);
    expect(notes).toEqual([expect.stringContaining("outside any call, and left so: c")]);

    const tests = begin("Bash", { command: "node t.js" });
    await once(tests.start(), "exit");
    writeFileSync(path("c"), "typed while the tests ran");
    tests.end();
    expect(cli("undo").stdout).toContain("has been taken back too: c.");
  });

  test("an edit made while a command waits at a prompt is saved, and is not the command's", async () => {
    const { begin, cli, read, path } = hooked({ files: { a: "old", b: "old", "t.js": 'require("fs").rmSync("a")' } });
    const call = begin("Bash", { command: "node t.js" });
    for (const name of ["a", "b"]) writeFileSync(path(name), "typed meanwhile");
    await new Promise((done) => setTimeout(done, 1600));
    await once(call.start(), "exit");
    call.end();
    cli("undo");
    expect(["a", "b"].map(read)).toEqual(["typed meanwhile", "typed meanwhile"]);
  });

  test("a call whose end is never reported can be undone, and a refused one is given nothing", async () => {
    const { begin, cli, json, read, path } = hooked({ files: { a: "a", b: "b", "t.js": 'require("fs").rmSync("a")' } });
    await once(begin("Bash", { command: "node t.js" }).start(), "exit");
    begin("Bash", { command: "node refused.js" });
    writeFileSync(path("b"), "the person's");
    expect(json("log").map(({ summary }) => summary)).toEqual(["changed outside any call", "node t.js"]);
    cli("undo", "--session", "s1");
    expect(["a", "b"].map(read)).toEqual(["a", "the person's"]);
  });

  test("edits after an interrupted command, or after one with a quoted &, are the person's own", async () => {
    const { begin, shell, cli, read, path } = hooked({
      files: { a: "a", b: "b", c: "c", "t.js": 'require("fs").rmSync("a")' },
    });
    await once(begin("Bash", { command: "node t.js" }).start(), "exit");
    await new Promise((done) => setTimeout(done, 20));
    writeFileSync(path("b"), "mine");
    await shell("echo 'Q & A' > faq");
    rmSync(path("c"));
    cli("undo", "--session", "s1");
    expect(["a", "b", "c", "faq"].map(read)).toEqual(["a", "mine", false, false]);
  });

  test("a lost repository comes back with its branches, stash and index, as does a worktree beside it", async () => {
    const { shell, cli, options, path, read } = hooked({ files: { a: "a" }, isRepository: true });
    const git = (line) => execFileSync("sh", ["-c", line], { ...options, encoding: "utf8" });
    git("echo 1 > a; git stash -q; echo 2 > a; git add a; git worktree add -q ../side -b side; echo mine > ../side/a");
    const state = "git fsck 2>&1; git branch; git stash list; git status --short";
    const before = git(state);
    await shell("git worktree remove --force ../side");
    expect(read("../side/a")).toBe(false);
    expect((await shell("rm -rf .git/objects .git/refs .git/index .git/HEAD")).notice).toContain(
      "removed the repository .git",
    );
    expect(cli("undo", "--session", "s1").status).toBe(0);
    expect([git(state), readFileSync(path("../side/a"), "utf8")]).toEqual([before, "mine\n"]);
  });

  test("a session's commits are taken back together, though `git status` ran between them", async () => {
    const { shell, cli, options } = hooked({ files: { a: "a" }, isRepository: true });
    const git = (line) => execFileSync("sh", ["-c", line], { ...options, encoding: "utf8" });
    await shell("echo 1 > a && git add a");
    git("touch a; git status");
    await shell("git commit -qm Second");
    git("touch a; git status");
    expect(cli("undo", "--session", "s1").status).toBe(0);
    expect(git("git log --format=%s; git status --short; cat a")).toBe("Start\na");
  });

  test("what is too large to save asks before it is lost, and is read-only to unread code until a person says otherwise", async () => {
    const files = {
      "video.bin": "v".repeat(200_000),
      "a.log": "",
      "t.js": 'require("fs").writeFileSync("video.bin", "")',
    };
    const { begin, shell, cli, read } = hooked({ files, policy: "execution: { undo: { max_size: 1 MiB } }" });
    for (const command of ["rm video.bin", "cp a.log video.bin"])
      expect(begin("Bash", { command })).toMatchObject({
        decision: "ask",
        reason: expect.stringContaining("video.bin is too large to save"),
      });
    expect((await shell("rm a.log")).asked).toBeUndefined();
    expect((await shell("node t.js")).stderr).toMatch(/too large to save.*holdpoint allow --folder \S+video.bin/);
    expect(read("video.bin")).toHaveLength(200_000);
    cli("allow", "--folder", "video.bin");
    expect((await shell("node t.js")).notice).toContain("cannot be restored");
    expect(read("video.bin")).toBe("");
  });

  test("a kill in mid-checkpoint, in mid-measurement or in mid-undo loses nothing", async () => {
    const { shell, begin, cli, options, workspace, path, state } = hooked({ files: numbered(3000) });
    const before = snapshot(workspace);
    async function killed(args, input, isUnderWay) {
      const child = spawn(process.execPath, [resolve("dist/holdpoint.js"), ...args], {
        ...options,
        stdio: ["pipe", "ignore", "inherit"],
      });
      await new Promise((done) => child.stdin.end(input, done));
      // Spinning, since a timer could sleep through the whole of it.
      for (const giveUp = Date.now() + 30_000; !isUnderWay() && Date.now() < giveUp; );
      child.kill("SIGKILL");
      expect(await once(child, "exit")).toEqual([null, "SIGKILL"]);
    }
    const hook = ["hook", "claude-code", "--no-standby"];
    const call = JSON.stringify({
      session_id: "s1",
      cwd: workspace,
      tool_name: "Bash",
      tool_input: { command: "touch x" },
    });
    await killed(hook, call, () => existsSync(join(state, "changes/contents/00")));
    expect(readdirSync(join(state, "changes/seen"))).toEqual([]);

    await shell("rm -r many");
    putFiles(workspace, { other: "x" });
    await killed(["log"], "", () => readdirSync(join(state, "changes/applied")).length > 1);
    rmSync(path("other"));
    await killed(["undo"], "", () => existsSync(path("many/1010")));
    expect(readdirSync(path("many")).length).toBeLessThan(3000);
    expect(cli("undo").status).toBe(0);
    expect(snapshot(workspace)).toEqual(before);
    expect(begin("Bash", { command: "touch y" }).decision).toBeUndefined();
  });

  test("a call is denied where its checkpoint cannot be stored", () => {
    const { begin, state } = hooked({ files: { a: "a" } });
    putFiles(state, { changes: "" });
    expect(begin("Bash", { command: "rm a" }).decision).toBe("deny");
    expect(begin("Bash", { command: "cat a" }).decision).toBeUndefined();
  });
});

test("with a server, changes show in its record, and `down` lets the hook go on without it", async ({
  onTestFinished,
}) => {
  const stack = await Stack.start();
  onTestFinished(() => stack.dispose());
  const { shell, begin, cli, json, read } = hooked({
    files: { a: "old\n", ".env": "API_TOKEN=tok-99ab3401" },
    env: { HOLDPOINT_DIR: stack.stateDir },
  });
  await shell("echo tok-99ab3401 > a");
  const [{ id }] = json("log");
  const changes = (await stack.http(stack.token("operator"), "GET", `/v1/changes/${id}`)).body;
  expect(changes).toMatchObject({
    impact: { changed: 1 },
    files: [{ path: "a", diff: "@@ -1,1 +1,1 @@\n-old\n+[hidden:API_TOKEN]\n" }],
  });
  await expect.poll(() => stack.eventTypes(id), PATIENTLY).toContain("reported");
  const dataOf = async (wanted) => (await stack.events(id)).find(({ type }) => type === wanted).data;
  expect(await dataOf("reported")).toMatchObject({ counts: { changed: 1 }, effects: [{ kind: "filesystem.write" }] });
  expect((await dataOf("proposed")).context.layers).toEqual(["keep", "contain", "gate", "mask"]);
  cli("undo", id);
  expect(read("a")).toBe("old\n");

  expect(cli("down").stdout).toContain("Holdpoint has stopped");
  expect(begin("Bash", { command: "ls" }).decision).toBeUndefined();
  putFiles(stack.stateDir, { "run/1.json": JSON.stringify({ version: 1, pid: 2 ** 30, birth: "" }) });
  expect(begin("Bash", { command: "ls" })).toMatchObject({
    decision: "deny",
    reason: expect.stringContaining("holdpoint down"),
  });
  expect(cli("down").stdout).toContain("was not running");
  expect(begin("Bash", { command: "ls" }).decision).toBeUndefined();
});
