import { execFileSync, spawn } from "node:child_process";
import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { undoQueue, undoStatement } from "#bus";
import { freePort } from "../../packages/cli/src/local/ports.ts";
import { asService } from "../support/as-service.ts";
import { Previews } from "../support/previews.ts";
import { commitAll } from "../support/sandbox.ts";
import { PATIENTLY } from "../support/stack.ts";

const line = new Previews({ files: { "a.txt": "a\n" } });
const { root, workspace } = line.stack;
const [bare, colleague] = [join(root, "shop.git"), join(root, "colleague")];
let daemon: ReturnType<typeof spawn>;

const git = (folder: string, ...args: string[]) =>
  execFileSync("git", ["-C", folder, "-c", "user.name=Test", "-c", "user.email=test@example.com", ...args], {
    encoding: "utf8",
    stdio: "pipe",
  }).trim();
const commit = (folder: string, message: string) => git(folder, "commit", "--allow-empty", "-qm", message);
const refs = () => git(bare, "for-each-ref", "--format=%(refname) %(objectname)");
const tip = (branch: string) => git(bare, "rev-parse", branch);

function colleaguePushes(branch: string, message: string) {
  git(colleague, "fetch", "-q", "origin", branch);
  git(colleague, "checkout", "-q", "--detach", "FETCH_HEAD");
  commit(colleague, message);
  git(colleague, "push", "-q", "origin", `HEAD:refs/heads/${branch}`);
}

/** A branch that the remote has too, and on which the workspace is one commit ahead. */
function startBranch(name: string) {
  git(workspace, "checkout", "-qb", name, "work");
  git(workspace, "push", "-q", bare, name);
  commit(workspace, `Work on ${name}`);
}

beforeAll(async () => {
  commitAll(workspace);
  git(root, "init", "-q", "--bare", bare);
  git(root, "clone", "-q", bare, colleague);
  const port = await freePort();
  const serving = [
    "--listen=127.0.0.1",
    `--port=${port}`,
    "--export-all",
    "--enable=receive-pack",
    `--base-path=${root}`,
  ];
  daemon = spawn(join(git(root, "--exec-path"), "git-daemon"), serving, { stdio: "ignore" });
  git(workspace, "remote", "add", "origin", `git://127.0.0.1:${port}/shop.git`);
  git(workspace, "remote", "add", "folder", bare);
  git(workspace, "push", "-q", bare, "work", "work:main");
  await line.up({ execution: { local_services: [port] } });
});
afterAll(() => Promise.all([line.stack.dispose(), daemon.kill()]));

describe.each(["origin", "folder"])("a push to %s", (remote) => {
  test("that is forced shows the commits that go, holds a lease, and is undone after they are gone everywhere", async () => {
    const branch = `forced-${remote}`;
    startBranch(branch);
    colleaguePushes(branch, "Round refunds");
    const before = refs();
    const { id, impact, remote: items } = await line.previewed(`git push --force ${remote} ${branch}`);
    expect(impact.summary).toContain(`Drops 1 commit and adds 1 commit on ${branch} at `);
    expect([items[0].diff, refs()]).toEqual([
      expect.stringMatching(/^-\w+ Round refunds \(Test\)\n\+\w+ Work on/),
      before,
    ]);

    colleaguePushes(branch, "Retry a card");
    const theirs = tip(branch);
    expect(await line.approve(id)).toMatchObject({
      state: "pending",
      execution: { impact: expect.stringContaining("Drops 2 commits") },
    });
    expect(tip(branch)).toBe(theirs);
    expect([(await line.approve(id)).state, tip(branch)]).toEqual(["succeeded", git(workspace, "rev-parse", branch)]);

    git(bare, "gc", "-q", "--prune=now");
    expect(await line.undo(id)).toEqual({ undone: [{ id, impact: expect.stringContaining("Drops 2 commits") }] });
    expect([tip(branch), git(bare, "fsck", "--no-dangling")]).toEqual([theirs, ""]);
  });

  test("that needs no approval sets its upstream, and is not undone once someone has pushed on top", async () => {
    const branch = `plain-${remote}`;
    startBranch(branch);
    const { id, state } = await line.propose(`git push -u ${remote} ${branch} 2>&1 | tail -n 3`);
    expect([state, git(workspace, "rev-parse", `${branch}@{upstream}`)]).toEqual(["succeeded", tip(branch)]);
    colleaguePushes(branch, "Build on it");
    const before = refs();
    expect([(await line.undo(id)).refused.why, refs()]).toEqual([
      expect.stringContaining("Someone has pushed"),
      before,
    ]);
  });
});

test("a deleted branch and a new tag are taken back", async () => {
  startBranch("old");
  colleaguePushes("old", "Only here");
  git(workspace, "tag", "-am", "First", "v1.0");
  const before = refs();
  const { id, impact } = await line.apply("git push origin :old v1.0");
  expect([impact, refs().includes("heads/old")]).toEqual([expect.objectContaining({ created: 1, deleted: 1 }), false]);
  git(bare, "gc", "-q", "--prune=now");
  expect([(await line.undo(id)).undone.length, refs()]).toEqual([1, before]);
});

test("a protected branch is blocked however the push reaches it, and a push that would be rejected asks nobody", async () => {
  startBranch("sly");
  const before = refs();
  git(workspace, "config", "remote.origin.push", "refs/heads/sly:refs/heads/main");
  expect((await line.propose("git push origin sly")).state).toBe("blocked");
  git(workspace, "config", "--unset", "remote.origin.push");
  expect(refs()).toBe(before);
  colleaguePushes("sly", "Ahead");
  expect((await line.propose("git push folder sly")).result.stderr).toContain("rejected");
  startBranch("develop");
  colleaguePushes("develop", "Ahead");
  expect(await line.propose("git push origin develop")).toMatchObject({
    state: "failed",
    next: expect.stringContaining("rejected"),
  });
});

test("undo does not claim a push that it has not taken back", async () => {
  startBranch("mixed");
  const { id } = await line.propose("echo b > b.txt && git add b.txt && git push origin mixed");
  const { code, stdout } = await line.stack.cli("undo", id);
  expect([code, existsSync(join(workspace, "b.txt"))]).toEqual([1, false]);
  expect(stdout).toMatch(/^Not undone .*Its files were restored. Whatever it did elsewhere stands.*pushes to mixed/);
});

test("a pre-push hook runs, only once approved, and cannot write to a remote's folder", async () => {
  startBranch("hooked");
  const hook = join(workspace, ".git/hooks/pre-push");
  writeFileSync(hook, `#!/bin/sh\ntouch ${bare}/planted\necho "tests fail" >&2\nexit 1\n`, { mode: 0o755 });
  const before = refs();
  const { id } = await line.previewed("git push -f folder hooked");
  expect((await line.approve(id)).result.stderr).toContain("tests fail");
  rmSync(hook);
  expect([refs(), existsSync(join(bare, "planted"))]).toEqual([before, false]);
  expect((await line.undo(id)).refused.why).toContain("nothing to undo");
});

/** The remote takes each push, and does not answer until the returned function is called. */
function holdAnswers() {
  const hook = join(bare, "hooks/post-receive");
  writeFileSync(hook, `#!/bin/sh\nwhile [ -e ${hook} ]; do sleep 0.1; done\n`, { mode: 0o755 });
  return () => rmSync(hook);
}

test("an undo that is ordered again while it runs is waited for, and not said to be impossible", async () => {
  startBranch("twice");
  const before = refs();
  const { id } = await line.propose("git push origin twice");
  const release = holdAnswers();
  const first = line.undo(id);
  await expect.poll(refs, PATIENTLY).toBe(before);
  // Asked as the gateway asks, since the gateway itself would not answer before the undo has ended.
  const second = await asService(line.stack, "gateway", ({ bus, keyring }) => {
    const order = keyring.sign(undoStatement, { agent: "cli", id, by: "operator", orderedAt: Date.now() });
    return bus.ask(undoQueue, order, { key: "own", timeoutMs: PATIENTLY.timeout });
  }).finally(release);
  expect(second).toEqual({ undone: [], waiting: { id, request: expect.stringMatching(/^undo-/), isUnderWay: true } });
  expect(await first).toEqual({ undone: [expect.objectContaining({ id })] });
});

test("a push whose executor is killed ends as unknown and can be undone, and an undo that is killed says so", async () => {
  async function killOnce(hasHappened: () => boolean, release: () => void) {
    await expect.poll(hasHappened, PATIENTLY).toBe(true);
    await line.executor.stop("SIGKILL");
    release();
    await line.restartExecutor();
  }
  startBranch("earlier");
  const start = refs();
  git(workspace, "branch", "cut");
  const earlier = await line.propose("git push origin earlier");
  const before = refs();

  let release = holdAnswers();
  const id = await line.send("git push origin cut");
  await killOnce(() => refs() !== before, release);
  expect((await line.outcome(id)).state).toBe("unknown");
  expect([(await line.undo(id)).undone?.length, refs()]).toEqual([1, before]);

  release = holdAnswers();
  const undoing = line.undo(earlier.id);
  await killOnce(() => refs() === start, release);
  expect((await undoing).refused.why).toContain("ended as unknown");
  expect((await line.undo(earlier.id)).refused.why).toMatch(/^Its undo undo-\S+ was cut short, so check whether/);
});
