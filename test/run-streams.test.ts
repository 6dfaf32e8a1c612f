// `holdpoint run` through the executor, used as a shell uses a command.
import { execFileSync, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { createServer, type Server } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { sha256 } from "#protocol";
import { wholeAction } from "../services/chat/src/request-text.ts";
import { launch } from "./support/processes.ts";
import { commitAll } from "./support/sandbox.ts";
import { HOLDPOINT, PATIENTLY, Stack } from "./support/stack.ts";

const TOKEN = "npm_4f8Ka91xQz73LmPw20Ty";
const RUN = `${HOLDPOINT.join(" ")} run`;

let stack: Stack;
let registry: Server;
const signIns = [];

beforeAll(async () => {
  registry = createServer(({ headers }, reply) => {
    signIns.push(headers.authorization);
    const versions = { "1.2.3": { name: "@team/kit", version: "1.2.3" } };
    reply.end(JSON.stringify({ name: "@team/kit", "dist-tags": { latest: "1.2.3" }, versions }));
  }).listen(0, "127.0.0.1");
  await once(registry, "listening");
  const { port } = registry.address();
  stack = new Stack({
    policy: JSON.stringify({ execution: { local_services: [port] } }),
    files: { "src/a.js": "1\n", "old/b.js": "2\n" },
  });
  const npmrc = join(stack.root, "npmrc");
  writeFileSync(npmrc, `@team:registry=http://127.0.0.1:${port}/\n//127.0.0.1:${port}/:_authToken=${TOKEN}\n`);
  Object.assign(stack.env, { npm_config_userconfig: npmrc, NPM_CONFIG_USERCONFIG: npmrc });
  commitAll(stack.workspace);
  await stack.up();
});

afterAll(async () => {
  registry.close();
  await stack.dispose();
});

const shell = (line: string) => launch(["bash", "-c", line], { cwd: stack.workspace, env: stack.env }).finished;
const asAgent = (method, path, body?) => stack.http(stack.token("agent"), method, path, body);

describe("standard input", () => {
  it("is judged, shown, bound to the id, and kept out of the record", async () => {
    const input = "rm -rf old # hunter2-on-stdin\n";
    const propose = (script) => stack.spawn(["run", "--id", "piped", "--no-wait", "--", "bash"], { input: script });
    await propose(input).finished;
    await expect.poll(async () => (await asAgent("GET", "/v1/proposals/piped")).body.state, PATIENTLY).toBe("pending");
    const [shown, other] = await Promise.all([stack.cli("pending", "piped"), propose("rm -rf src\n").finished]);
    expect(shown.stdout).toContain("hunter2-on-stdin");
    expect(other.stderr).toMatch(/piped/);
    expect(other.code).toBe(1);
    await stack.cli("approve", "piped");
    await expect.poll(() => existsSync(stack.path("old")), PATIENTLY).toBe(false);
    expect(existsSync(stack.path("src"))).toBe(true);
    await expect.poll(() => stack.eventTypes("piped"), PATIENTLY).toContain("proposed");
    const events = await stack.events("piped");
    expect(events[0].data.action.stdin).toEqual({ bytes: input.length });
    expect(JSON.stringify(events)).not.toContain("hunter2");
  });

  it("has its secrets hidden in chat, and its code shown", () => {
    const shown = (command, stdin) => wholeAction({ kind: "shell", command, stdin });
    expect(shown("docker login --password-stdin", "hunter2\n")).not.toContain("hunter2");
    expect(shown("bash", "API_TOKEN=abcd1234efgh ./deploy\n")).toContain("API_TOKEN=[REDACTED] ./deploy");
    expect(shown("bash # token", "wipe-all\n")).toContain("wipe-all");
  });

  it("waits for a slow producer, and not for a pipe that nobody writes to", async () => {
    const [program, ...args] = [...HOLDPOINT, "run", "--", "cat; echo done"];
    const open = spawn(program, args, { cwd: stack.workspace, env: { PATH: process.env.PATH, ...stack.env } });
    const [slow, silent] = await Promise.all([
      shell(`(sleep 1.5; echo hi) | ${RUN} -- cat /dev/stdin`),
      text(open.stdout),
    ]);
    expect([slow.stdout, silent]).toEqual(["hi\n", "done\n"]);
  });

  it("is refused past its limit, and blocked where a shell would run what cannot be read", async () => {
    const [endless, padded] = await Promise.all([
      shell(`yes | ${RUN} -- wc -c`),
      shell(`printf 'rm -rf src\\n\\0' | ${RUN} -- bash`),
    ]);
    expect(endless).toMatchObject({ code: 2, stderr: expect.stringContaining("limit of 16 MiB") });
    expect(padded.code).toBe(4);
  });

  it("must be stored by the agent that names it", async () => {
    const other = await stack.json("agents", "add", "other");
    const { body: stdin } = await stack.http(other.token, "PUT", "/v1/inputs", "theirs");
    const action = { kind: "shell", command: "cat", stdin };
    await asAgent("POST", "/v1/proposals", { id: "theirs", execute: true, action });
    const { body } = await asAgent("GET", "/v1/proposals/theirs?wait=30");
    expect(body.state).toBe("failed");
    expect(JSON.stringify(body)).toContain("input is not stored");
  });
});

describe("output", () => {
  it("passes megabytes in and out byte for byte, and Latin-1 while it runs", async () => {
    const [given, got, latin] = ["given", "got", "latin"].map((name) => join(stack.root, name));
    writeFileSync(given, randomBytes(3 * 2 ** 20));
    const ran = await Promise.all([
      shell(`cat ${given} | ${RUN} -- cat > ${got}`),
      shell(`${RUN} -- "printf 'é caf\\351 '; sleep 0.7; echo end" > ${latin}`),
    ]);
    expect(ran).toMatchObject([{ code: 0 }, { code: 0 }]);
    expect(sha256(readFileSync(got))).toBe(sha256(readFileSync(given)));
    expect(readFileSync(latin, "latin1")).toBe("\xc3\xa9 caf\xe9 end\n");
  });

  it("gives a pipe everything, and a result both ends with the count between", async () => {
    const all = execFileSync("seq", ["400000"], { encoding: "utf8", maxBuffer: 2 ** 23 });
    expect(sha256((await stack.cli("run", "--id", "long", "--", "seq 400000")).stdout)).toBe(sha256(all));
    const { result } = (await asAgent("GET", "/v1/proposals/long")).body;
    const [head, count, tail] = result.stdout.split(/\n\[holdpoint: (\d+) bytes left out\]\n/);
    expect([result.truncated, all.startsWith(head), all.endsWith(tail)]).toEqual([true, true, true]);
    expect(head.length + Number(count) + tail.length).toBe(all.length);
  });
});

it("looks a private package up in the user's registry, with the user's token", async () => {
  const { stdout, stderr } = await stack.cli("run", "--", "npm view --no-update-notifier @team/kit version");
  expect(stdout, stderr).toBe("1.2.3\n");
  expect(signIns).toEqual([`Bearer ${TOKEN}`]);
  expect((await stack.cli("run", "--", "npm config get @team:registry")).stdout).toContain("127.0.0.1");
});

it("asks nothing to remove its own clean worktree, or one file that has no extension", async () => {
  writeFileSync(stack.path("NOTES"), "kept by git\n");
  commitAll(stack.workspace);
  const run = async (command) => JSON.parse((await stack.cli("run", "--json", "--no-wait", "--", command)).stdout);
  for (const command of ["git worktree add -q ../spare", "git worktree remove ../spare", "rm NOTES"]) {
    const { id } = await run(command);
    await expect
      .poll(async () => JSON.parse((await stack.cli("status", "--json", id)).stdout).state, PATIENTLY)
      .toBe("succeeded");
  }
  expect([existsSync(stack.path("../spare")), existsSync(stack.path("NOTES"))]).toEqual([false, false]);
});

it("shows an approver the first of many files, and counts each of them once", async () => {
  const names = Array.from({ length: 60 }, (_, index) => `row${index}.txt`);
  for (const name of names) writeFileSync(stack.path(name), `${name}\n`);
  await stack.cli("run", "--id", "many", "--no-wait", "--", `rm ${names.join(" ")}`);
  await expect
    .poll(async () => (await stack.cli("pending", "many")).stdout, PATIENTLY)
    .toContain("holdpoint diff many");
  const { stdout } = await stack.cli("pending", "many");
  expect([stdout.split("\n").length < 40, stdout.includes("and 48 more"), stdout.includes("120")]).toEqual([
    true,
    true,
    false,
  ]);
  expect((await stack.cli("diff", "many")).stdout).toContain("-row59.txt");
});
