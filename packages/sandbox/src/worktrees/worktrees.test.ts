import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import type { Effect } from "#protocol";
import { CODE, commitAll, Rig } from "../../../../test/support/sandbox.ts";

async function repository(options = {}) {
  const rig = await Rig.make({ files: { "a.txt": "a\n", "src/b.ts": "b\n", ".gitignore": "dist/\n" }, ...options });
  onTestFinished(() => rig.dispose());
  commitAll(rig.workspace);
  const tree = join(rig.workspace, "../x");
  const making: Effect = {
    ...CODE[0],
    kind: "filesystem.write",
    target: tree,
    program: "git",
    traits: ["new-worktree"],
  };
  const git = (...args: string[]) => execFileSync("git", args, { cwd: rig.workspace, encoding: "utf8", stdio: "pipe" });
  return { rig, tree, git, adding: { effects: [making] }, later: { effects: CODE, worktrees: [tree] } };
}

it.each([
  { overlay: true, atHome: true },
  { overlay: false, atHome: false },
])("makes a worktree, works in it, removes it and undoes all that: %o", async (options) => {
  const { rig, tree, git, adding, later } = await repository(options);
  const added = await rig.rehearse("git worktree add -q ../x", adding);
  expect([added.result.notes, added.held.impact.summary, existsSync(tree)]).toEqual([
    undefined,
    expect.stringMatching(/^Creates 1 folder/),
    false,
  ]);
  await rig.apply(added);
  expect([git("-C", tree, "status", "--short"), rig.sandbox.worktreesOf("agent", rig.workspace)]).toEqual(["", [tree]]);

  const edited = await rig.run("cd ../x && rm a.txt && git commit -qam Less", later);
  expect([edited.held.impact.unrestorable, git("log", "-1", "--format=%s", "x")]).toEqual([0, "Less\n"]);
  const dirty = await rig.rehearse("touch ../x/new && git worktree remove ../x", later);
  expect(dirty.result).toMatchObject({ exitCode: 128, stderr: expect.stringContaining("untracked files") });
  const byHand = await rig.rehearse("rm -r ../x", later);
  expect(byHand.result.notes).toContainEqual(expect.stringContaining("goes with its files"));
  const removed = await rig.run("set -eu; git worktree remove ../x && git branch -qD x && echo gone", later);
  expect(removed.result).toMatchObject({ exitCode: 0, stdout: "gone\n", stderr: "" });
  expect([removed.result.notes, existsSync(tree), git("branch")]).toEqual([undefined, false, "* work\n"]);

  await rig.sandbox.changes.undo(removed.id);
  expect(rig.sandbox.worktreesOf("agent", rig.workspace)).toEqual([tree]);
  for (const { id } of [edited, added]) await rig.sandbox.changes.undo(id);
  expect([existsSync(tree), git("branch"), git("worktree", "list").includes(tree)]).toEqual([false, "* work\n", false]);
});

it("hides the credential in a remote's address, in a worktree too", async () => {
  const { rig, git, adding, later } = await repository();
  git("remote", "add", "origin", "https://me:planted-4c1f9e07@git.example.com/a.git");
  await rig.run("git worktree add -q ../x", adding);
  const { result } = await rig.run("git remote get-url origin; git -C ../x remote get-url origin", later);
  expect(result.stdout).toBe("https://me:[redacted]@git.example.com/a.git\n".repeat(2));
});

it("opens no worktree that a person or another agent made, even where a rejected action would have made it", async () => {
  const { rig, tree, git, adding, later } = await repository();
  const rejected = await rig.rehearse("git worktree add -q ../x", adding);
  await rig.sandbox.changes.discard(rejected.id);
  git("worktree", "add", "-q", tree);
  const { result } = await rig.run("echo b > ../x/a.txt", { ...later, ...adding });
  expect([result.notes, readFileSync(join(tree, "a.txt"), "utf8")]).toEqual([
    [expect.stringContaining("did not reach the machine")],
    "a\n",
  ]);
  git("worktree", "remove", tree);
  await rig.run("git worktree add -q ../x", adding);
  expect(["agent", "other"].map((owner) => rig.sandbox.worktreesOf(owner, rig.workspace))).toEqual([[tree], []]);
});

it("makes the folder that holds worktrees with the first of them", async () => {
  const { rig, adding } = await repository();
  const target = join(rig.root, "worktrees/y");
  const { id, held } = await rig.run("git worktree add -q ../worktrees/y", {
    effects: [{ ...adding.effects[0], target }],
  });
  expect([held.list.files.length, rig.sandbox.worktreesOf("agent", rig.workspace)]).toEqual([1, [target]]);
  await rig.sandbox.changes.undo(id);
  expect(existsSync(join(rig.root, "worktrees"))).toBe(false);
});

it("makes no folder beside the workspace that is not a worktree", async () => {
  const { rig, tree, adding } = await repository();
  const failed = await rig.run("git worktree add ../x no-such-branch", adding);
  const filled = await rig.run("echo a > ../x/a.txt", adding);
  expect([failed.held, filled.dropped, existsSync(tree)]).toEqual([
    undefined,
    expect.stringContaining("did not become a new worktree"),
    false,
  ]);
});

it.each([true, false])("says that a write above the workspace was not made (at home: %s)", async (atHome) => {
  const { rig } = await repository({ atHome });
  const notesOf = async (command: string) => (await rig.run(command, { effects: CODE })).result.notes;
  const note = [expect.stringContaining(`${join(rig.workspace, "../out")} lies outside the workspace`)];
  expect(await notesOf("mkdir -p ../out; echo 1 >> ../out/log")).toEqual(note);
  expect(await notesOf("mkdir -p ../out; echo 2 >> ../out/log")).toEqual(note);
  expect(await notesOf("echo > /tmp/mine; echo > ~/.toolrc; echo > a.txt")).toBeUndefined();
});
