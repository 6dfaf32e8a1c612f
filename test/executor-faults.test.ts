import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, readdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { streamOf, undoQueue } from "#bus";
import { asService } from "./support/as-service.ts";
import { Previews } from "./support/previews.ts";
import { commitAll, putFiles } from "./support/sandbox.ts";
import { PATIENTLY } from "./support/stack.ts";

const line = new Previews({ files: { "a.txt": "a\n" } });
const { stack } = line;
const { root, workspace } = stack;
const [bare, ahead] = [join(root, "shop.git"), join(root, "ahead")];

/** While `ahead` is there, the executor's clock is fast. */
const FAST_CLOCK = `
import { existsSync } from "node:fs";
const now = Date.now;
Date.now = () => now() + (existsSync(${JSON.stringify(ahead)}) ? 20000 : 0);
`;

/** What `python3 -m venv env` leaves, where setuptools is bundled. */
const MAKE_ENVIRONMENT = `const fs = require("fs"), packages = "env/lib/python3.11/site-packages";
fs.mkdirSync(packages, { recursive: true });
for (const path of ["env/pyvenv.cfg", packages + "/distutils-precedence.pth"]) fs.writeFileSync(path, "x");`;

const git = (folder: string, ...args: string[]) =>
  execFileSync("git", ["-C", folder, "-c", "user.name=Test", "-c", "user.email=test@example.com", ...args], {
    encoding: "utf8",
    stdio: "pipe",
  }).trim();
const undoSession = (session: string) => line.as("operator", "POST", `/v1/sessions/${session}/undo`, {});

async function succeeds(command: string, more = {}) {
  const status = await line.propose(command, more);
  expect(status.state, JSON.stringify([status.next, status.reasons, status.result])).toBe("succeeded");
  return status;
}

beforeAll(async () => {
  commitAll(workspace);
  git(workspace, "config", "user.name", "Agent");
  git(workspace, "config", "user.email", "agent@example.com");
  git(root, "init", "-q", "--bare", bare);
  git(workspace, "remote", "add", "origin", "../shop.git");
  git(workspace, "push", "-qu", "origin", "work");
  writeFileSync(join(root, "clock.mjs"), FAST_CLOCK);
  await line.up({}, { NODE_OPTIONS: `--import ${join(root, "clock.mjs")}` });
});
afterAll(() => stack.dispose());

test("a session is undone newest first after the clock steps back, and so is what it does next", async () => {
  const session = { session: "clock" };
  writeFileSync(ahead, "");
  await succeeds("echo 1 >> a.txt", { ...session, id: "clock1" });
  rmSync(ahead);
  await succeeds("echo 2 >> a.txt", { ...session, id: "clock2" });
  expect((await undoSession("clock")).undone.map(({ id }) => id)).toEqual(["clock2", "clock1"]);
  await succeeds("echo 3 >> a.txt", { ...session, id: "clock3" });
  expect([(await undoSession("clock")).undone.length, stack.read("a.txt")]).toEqual([1, "a\n"]);
});

test("a remote that is a bare folder can be pulled from, and a push in a longer line says what to do", async () => {
  git(workspace, "commit", "--allow-empty", "-qm", "Theirs");
  git(workspace, "push", "-q");
  git(workspace, "reset", "-q", "--hard", "HEAD~");
  await succeeds("git fetch && git pull --ff-only");
  expect(git(workspace, "log", "-1", "--format=%s")).toBe("Theirs");
  for (const first of ["git commit --allow-empty -m Mine", "git pull"]) {
    const { result } = await line.propose(`${first} && git push`);
    expect(result.notes).toEqual([expect.stringContaining("Propose the push alone")]);
  }
  await succeeds("git push");
  expect(git(bare, "log", "-1", "--format=%s", "work")).toBe("Mine");
});

test("a clone reads a bare folder only if it is one of the workspace's remotes", async () => {
  git(root, "clone", "-q", "--bare", bare, "other.git");
  await succeeds(`git clone -q -b work ${bare} copy`);
  expect(stack.read("copy/a.txt")).toBe("a\n");
  expect((await line.propose(`git clone -q -c core.pager=more ${bare} paged`)).state).toMatch(/blocked|pending/);
  const { result } = await line.propose("git clone ../other.git other");
  expect(result.notes).toEqual([expect.stringContaining("one of the workspace's remotes")]);
});

test("a worktree that an action makes is part of the workspace until it is undone", async () => {
  const [tree, session] = [join(root, "x"), { session: "tree" }];
  const add = () => succeeds("git worktree add ../x", { ...session, id: "add" });
  await add();
  await succeeds("cd ../x && echo b > b.txt", session);
  await succeeds("echo c > c.txt", { ...session, context: { cwd: tree } });
  expect(git(tree, "status", "--short")).toBe("?? b.txt\n?? c.txt");
  // Sent again, it is still the same proposal.
  await add();
  expect([(await undoSession("tree")).undone.length, existsSync(tree)]).toEqual([3, false]);
});

test("an undo that a crash cut short is finished at the next start, and recorded as undone", async () => {
  const shelf = (name: string) => join(stack.stateDir, "executor/own/changes", name);
  const earlier = readdirSync(shelf("applied"));
  const { id } = await succeeds("mkdir made; touch made/early made/late");
  // What a crash leaves: the set is in the journal, some of it is undone, and the order is still to be answered.
  const set = readdirSync(shelf("applied")).find((name) => !earlier.includes(name));
  renameSync(join(shelf("applied"), set), join(shelf("undoing"), set));
  rmSync(stack.path("made/late"));
  await line.restartExecutor();
  expect(existsSync(stack.path("made"))).toBe(false);
  expect(await line.undo(id)).toEqual({ undone: [expect.objectContaining({ id })] });
  const recorded = async () => (await stack.eventTypes(id)).filter((type) => type.startsWith("undo"));
  await expect.poll(recorded, PATIENTLY).toEqual(["undone"]);
});

test("of two orders for one undo, the later is told that nothing is left", async () => {
  const { id } = await succeeds("touch twice.txt");
  line.executor.child.kill("SIGSTOP");
  const orders = Promise.all([line.undo(id), line.undo(id)]);
  await asService(stack, "policy", async ({ bus }) => {
    const queued = async () => (await bus.manager.streams.info(streamOf(undoQueue))).state.messages;
    await expect.poll(queued, PATIENTLY).toBe(2);
  }).finally(() => line.executor.child.kill("SIGCONT"));
  const answers = (await orders).map(({ undone, error }) => error?.message ?? undone[0]?.id);
  expect(answers).toEqual(expect.arrayContaining([id, expect.stringContaining("nothing to undo")]));
});

test("everyday work that once asked or was blocked goes through", async () => {
  const session = { session: "everyday" };
  putFiles(workspace, {
    ".env.example": "K=\n",
    "tests/.env": "K=1\n",
    "make-env.js": MAKE_ENVIRONMENT,
    "scripts/reset-db.sh": "echo L=2 >> tests/.env\n",
  });
  git(workspace, "add", ".env.example", "tests", "scripts");
  git(workspace, "commit", "-qm", "Fixtures");
  await succeeds("cp .env.example .env && sh scripts/reset-db.sh", session);
  await succeeds("node make-env.js", session);
  await succeeds("mkdir repro && for n in {1..30}; do echo $n > repro/$n.csv; done", session);
  expect((await line.propose("rm -rf repro", { session: "other" })).state).toBe("pending");
  await succeeds("rm -rf repro && git restore tests", session);
  expect([stack.read(".env"), stack.read("tests/.env"), existsSync(join(workspace, "repro"))]).toEqual([
    "K=\n",
    "K=1\n",
    false,
  ]);
});

test("husky is asked about once, and may then set nothing but its folder of hooks", async () => {
  const install = (more = "") => {
    putFiles(workspace, {
      "node_modules/.bin/husky": `#!/bin/sh\ngit config core.hooksPath .husky/_ && mkdir -p .husky/_ && date +%N > .husky/_/h\n${more}`,
    });
    chmodSync(join(workspace, "node_modules/.bin/husky"), 0o755);
    return line.propose("npm run prepare");
  };
  putFiles(workspace, { "package.json": '{"scripts":{"prepare":"husky"}}' });
  const first = await install();
  expect(first.state).toBe("pending");
  await stack.json("approve", first.id);
  await expect.poll(() => stack.read(".git/config"), PATIENTLY).toContain("hooksPath = .husky/_");
  expect((await install()).state).toBe("succeeded");
  expect((await install("git config core.fsmonitor ./x")).state).toBe("blocked");
});
