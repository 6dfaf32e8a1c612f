import { execFileSync } from "node:child_process";
import { existsSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, beforeEach, expect, test, vi } from "vitest";
import { connect } from "#client/connect";
import { shell } from "./support/raw-agent.ts";
import { Stack, writeFiles } from "./support/stack.ts";

const FILES = { "dist/app.js": "built\n", "pkg/a.txt": "a\n" };

let stack: Stack;
let other: string;
const hasDist = (project: string) => existsSync(join(project, "dist/app.js"));
const runIn = (cwd: string, args: string[], env = {}) => stack.spawn(["run", ...args], { cwd, env }).finished;

beforeAll(async () => {
  stack = await Stack.start();
  other = join(stack.root, "other");
  for (const project of [stack.workspace, other]) execFileSync("git", ["init", "-q", project]);
  vi.stubEnv("HOLDPOINT_DIR", stack.stateDir);
});
beforeEach(() => {
  for (const project of [stack.workspace, other]) writeFiles(project, FILES);
});
afterAll(() => stack.dispose());

async function pwdWith(context: object) {
  const proposal = { execute: true, action: shell("pwd"), context };
  const { body } = await stack.http(stack.token("agent"), "POST", "/v1/proposals", proposal);
  if (body.error) return body.error.code;
  return (
    await stack.http(stack.token("agent"), "GET", `/v1/proposals/${body.id}?wait=true`)
  ).body.result.stdout.trim();
}

async function sdkIn(folder: string, options?: object) {
  const cwd = vi.spyOn(process, "cwd").mockReturnValue(folder);
  const client = await connect(options);
  try {
    return (await client.run("pwd")).result.stdout.trim();
  } catch (error) {
    return error.code;
  } finally {
    cwd.mockRestore();
    await client.close();
  }
}

test("`run` in another project is refused, and its advice makes it act there", async () => {
  const refused = await runIn(other, ["--", "rm", "-rf", "dist"]);
  expect([hasDist(stack.workspace), hasDist(other), refused.code]).toEqual([true, true, 2]);
  const advice = /`holdpoint (agents add NAME [^`]+)`/.exec(refused.stderr)[1];
  const { token } = await stack.json(...advice.replace("NAME", "second").replace("DIR", other).split(" "));
  expect((await runIn(other, ["--", "rm", "-rf", "dist"], { HOLDPOINT_TOKEN: token })).code).toBe(0);
  expect([hasDist(stack.workspace), hasDist(other)]).toEqual([true, false]);
  expect((await runIn(stack.workspace, ["--", "ls"], { HOLDPOINT_TOKEN: token })).code).toBe(2);
});

test("`run` acts in the caller's folder, or in the one that it names", async () => {
  const printed = { code: 0, stdout: `${stack.path("pkg")}\n`, stderr: "" };
  expect(await runIn(stack.path("pkg"), ["--", "pwd"])).toMatchObject(printed);
  expect(await runIn(other, ["--cwd", stack.path("pkg"), "--", "pwd"])).toMatchObject(printed);
});

test("a proposal's place must be the workspace, under its own path or another", async () => {
  const link = join(stack.root, "link");
  symlinkSync(stack.workspace, link);
  const container = join(stack.root, "only-in-a-container");
  for (const context of [{ cwd: other }, { cwd: stack.root }, { workspace: other }, { workspace: other, cwd: other }]) {
    expect(await pwdWith(context)).toBe("invalid_request");
  }
  expect(await pwdWith({ workspace: container, cwd: other })).toBe("invalid_request");
  expect(await pwdWith({ workspace: container, cwd: `${container}/pkg` })).toBe(stack.path("pkg"));
  expect(await pwdWith({ cwd: `${link}/pkg` })).toBe(stack.path("pkg"));
  expect(await pwdWith({})).toBe(stack.workspace);
});

test("the SDK acts only on the project that its process stands in", async () => {
  const inner = stack.path("vendor/inner");
  execFileSync("git", ["init", "-q", inner]);
  expect(await sdkIn(other)).toBe("invalid_request");
  expect(await sdkIn(stack.root)).toBe("invalid_request");
  expect(await sdkIn(stack.path("pkg"))).toBe(stack.workspace);
  expect(await sdkIn(inner)).toBe(inner);
  const enrolled = await stack.json("agents", "add", "service");
  expect(await sdkIn(other, enrolled)).toBe(stack.workspace);
  vi.stubEnv("HOLDPOINT_TOKEN", enrolled.token);
  expect([await sdkIn(other), await sdkIn(stack.root)]).toEqual(["invalid_request", stack.workspace]);
  vi.stubEnv("HOLDPOINT_TOKEN", undefined);
});

test.each(["other", "unversioned"])("a mailbox in the %s project is refused", async (name) => {
  const other = join(stack.root, name);
  writeFiles(other, { "package.json": "{}", "box/tasks.jsonl": '{"task_id":"t","command":"rm -rf dist"}\n' });
  expect(await stack.json("mailbox", join(other, "box"), "--once")).toMatchObject([{ state: "invalid" }]);
  expect(hasDist(stack.workspace)).toBe(true);
});

test("the scratch workspace serves a caller who stands anywhere, and says where it acts", async () => {
  await stack.process.stop();
  const up = stack.spawn(["up", "--json", "--port", "0", "--playground"]);
  await up.printed(/"ready".*\n/);
  const { workspace } = JSON.parse(up.output.stdout);
  expect(await runIn(other, ["--", "pwd"])).toMatchObject({
    code: 0,
    stdout: `${workspace}\n`,
    stderr: `holdpoint: acting in the workspace ${workspace}\n`,
  });
});
