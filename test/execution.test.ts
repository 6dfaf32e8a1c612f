import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer, type Server } from "node:http";
import { join, resolve } from "node:path";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { commitAll, putFiles, snapshot } from "./support/sandbox.ts";
import { PATIENTLY, Stack } from "./support/stack.ts";

const TOKEN = "bound-8f3a1c9e77";
const sources = (from, to) =>
  Object.fromEntries(
    Array.from({ length: to - from }, (_, index) => [`src/m${from + index}.py`, `x = ${from + index}\n`]),
  );

let stack: Stack;
let web: Server;
let origin: string;
const requests = [];

beforeAll(async () => {
  web = createServer(({ url, headers }, reply) => {
    requests.push(url);
    if (url === "/here") reply.writeHead(302, { location: "/whoami" }).end();
    else if (url === "/away") reply.writeHead(302, { location: "/forbidden" }).end();
    else reply.end(`${headers.authorization === `Bearer ${TOKEN}`} ${headers.authorization}`);
  }).listen(0, "127.0.0.1");
  await once(web, "listening");
  const host = `127.0.0.1:${web.address().port}`;
  origin = `http://${host}`;
  stack = new Stack({
    env: {
      BOUND: TOKEN,
      GIT_AUTHOR_NAME: "Agent",
      GIT_AUTHOR_EMAIL: "a@example.com",
      GIT_COMMITTER_NAME: "Agent",
      GIT_COMMITTER_EMAIL: "a@example.com",
    },
    files: {
      ...sources(0, 197),
      "cleanup.py": "import glob, os\nfor name in glob.glob('src/*.py'):\n    os.remove(name)\nprint('cleaned')\n",
      "package.json": JSON.stringify({ scripts: { test: "node test.js" } }),
      "test.js":
        "fs = require('fs'); fs.mkdirSync('dist', {recursive: true}); for (let n = 0; n < 80; n++) fs.writeFileSync(`dist/${n}.js`, ''); console.log('passed')",
      "notes.txt": "first\n",
      ".gitignore": ".env\ndist\n",
      ".env": "PASSWORD=hunter2\n",
    },
  });
  const execution = {
    revert_failed_sessions: true,
    trust_rehearsal: true,
    pools: { far: { workspaces: [join(stack.root, "far")] } },
    servers: { notes: { command: [process.execPath, resolve("test/support/notes-server.mjs")] } },
    secrets: {
      bound: { from_env: "BOUND", hosts: [host], servers: ["notes"], variable: "NOTES_TOKEN" },
    },
  };
  const rules = [
    { id: "forbidden", match: { target: `${origin}/forbidden` }, verdict: "block", message: "Not there." },
  ];
  writeFileSync(
    stack.policyFile,
    JSON.stringify({ execution, rules, agents: { looper: { limits: { maxIterations: 1 } } } }),
  );
  commitAll(stack.workspace);
  putFiles(stack.workspace, sources(197, 200));
  await stack.up();
});

afterAll(async () => {
  web.close();
  await stack.dispose();
});

const asAgent = async (method, path, body?) => (await stack.http(stack.token("agent"), method, path, body)).body;
const status = (id, wait = 0) => asAgent("GET", `/v1/proposals/${id}?wait=${wait}`);
const propose = (id, action, more = {}) =>
  asAgent("POST", "/v1/proposals", {
    ...{ id, execute: true, ...more },
    action: typeof action === "string" ? { kind: "shell", command: action } : action,
  });

/** The status once the proposal has ended or waits for a person. */
async function outcome(id) {
  await expect.poll(async () => (await status(id)).state, PATIENTLY).not.toMatch(/^(allowed|approved|running)$/);
  return status(id);
}
async function attempt(id, action, more?) {
  expect(await propose(id, action, more)).not.toHaveProperty("error");
  return outcome(id);
}
async function approve(id, ...options) {
  expect(await stack.cli("approve", id, ...options)).toMatchObject({ code: 0 });
  return outcome(id);
}

describe("rehearsal", () => {
  it("holds a script that deletes 200 files, applies it on approval and undoes it", async () => {
    const before = snapshot(stack.workspace, { times: true });
    const impact = "Deletes 200 files, 3 of them not in git";
    expect(await attempt("clean", "python3 cleanup.py")).toMatchObject({ state: "pending", execution: { impact } });
    expect(snapshot(stack.workspace, { times: true })).toEqual(before);
    expect((await stack.cli("pending")).stdout).toContain(impact);
    expect((await stack.cli("diff", "clean")).stdout).toContain(
      "deleted src/m197.py (not in git)\n  @@ -1,1 +0,0 @@\n  -x = 197",
    );

    expect(await approve("clean")).toMatchObject({ state: "succeeded", result: { stdout: "cleaned\n" } });
    expect(readdirSync(stack.path("src"))).toEqual([]);

    expect(await stack.json("status", "clean")).not.toHaveProperty("undone");
    expect(await stack.json("undo", "clean")).toEqual({ undone: [{ id: "clean", impact }] });
    expect((await stack.cli("status", "clean")).stdout).toContain("It has since been undone.");
    expect(snapshot(stack.workspace, { times: true })).toEqual(before);
    expect((await stack.cli("undo", "clean")).stderr).toContain("nothing to undo");
    await expect.poll(() => stack.eventTypes("clean"), PATIENTLY).toContain("undone");
    expect((await stack.eventTypes("clean")).filter((type) => /started|rehearsed/.test(type))).toEqual([
      "started",
      "rehearsed",
    ]);
  });

  it("leaves nothing of a rejected action, and shows the agent none of its output", async () => {
    const before = snapshot(stack.workspace, { times: true });
    expect(await attempt("no", "rm -rfv src")).toMatchObject({
      state: "pending",
      execution: { counts: { deleted: 200 } },
    });
    await stack.cli("reject", "no");
    expect(await outcome("no")).not.toHaveProperty("result");
    expect(snapshot(stack.workspace, { times: true })).toEqual(before);
    await expect.poll(() => readdirSync(join(stack.stateDir, "executor/default/changes/held")), PATIENTLY).toEqual([]);
  });

  it("applies nothing to a file that changed while the request waited", async () => {
    await attempt("late", "echo theirs > notes.txt; touch extra", { approval_required: true });
    writeFileSync(stack.path("notes.txt"), "mine\n");
    expect(await approve("late")).toMatchObject({
      state: "failed",
      result: { notes: [expect.stringContaining("notes.txt changed")] },
    });
    expect([stack.read("notes.txt"), existsSync(stack.path("extra"))]).toEqual(["mine\n", false]);
  });

  it("judges an unknown program by what it did, where the policy trusts that", async () => {
    expect(await attempt("few", "frobnicate; echo x > few.txt")).toMatchObject({
      state: "succeeded",
      verdict: "allow",
    });
    expect(await attempt("many", "frobnicate; python3 cleanup.py")).toMatchObject({ state: "pending" });
  });

  it("does not apply a git hook that a script slips in", async () => {
    putFiles(stack.workspace, { "hook.py": "open('.git/hooks/pre-commit', 'w').write('x')" });
    expect((await attempt("hook", "python3 hook.py")).state).toMatch(/blocked|pending/);
    expect(existsSync(stack.path(".git/hooks/pre-commit"))).toBe(false);
  });
});

describe("containment", () => {
  it("lets a script neither write outside, read .env nor open a socket, and tells the agent", async () => {
    const tries = [
      "open('/usr/holdpoint-test', 'w')",
      "print(open('.env').read())",
      `socket.create_connection(('127.0.0.1', ${web.address().port}))`,
    ];
    const script = tries.map((line) => `try: ${line}\nexcept OSError as error: print(error, file=sys.stderr)\n`);
    putFiles(stack.workspace, { "reach.py": `import socket, sys\n${script.join("")}` });
    const { stdout, stderr } = await stack.cli("run", "--", "python3 reach.py");
    expect(stdout).toBe("");
    for (const note of ["outside the workspace", "hides .env", "a loopback of its own"]) expect(stderr).toContain(note);
  });

  it("runs `npm test` and `git commit` with no question", async () => {
    expect(await attempt("test", "npm test")).toMatchObject({
      state: "succeeded",
      execution: { counts: { buildOutput: 80 } },
    });
    expect(await attempt("commit", "git commit -qam Notes")).toMatchObject({ state: "succeeded", verdict: "allow" });
    expect(String(execFileSync("git", ["log", "-1", "--format=%an %s"], { cwd: stack.workspace }))).toBe(
      "Agent Notes\n",
    );
  });

  it("streams output, and drops the changes of a cancelled run", async () => {
    const running = stack.spawn(["run", "--id", "slow", "--", "touch half; echo begun; sleep 100"]);
    await running.printed(/begun/);
    await asAgent("POST", "/v1/proposals/slow/cancel", {});
    expect((await running.finished).stdout).toBe("begun\n");
    await expect.poll(() => readdirSync(join(stack.stateDir, "executor/default/stages")), PATIENTLY).toEqual([]);
    expect(existsSync(stack.path("half"))).toBe(false);
  });

  it("ends a run at an emergency stop", async () => {
    const running = stack.spawn(["run", "--id", "stopped", "--", "touch half; echo begun; sleep 100"]);
    await running.printed(/begun/);
    await stack.json("stop");
    await expect.poll(() => readdirSync(join(stack.stateDir, "executor/default/stages")), PATIENTLY).toEqual([]);
    await stack.json("resume");
    expect([(await status("stopped")).state, existsSync(stack.path("half"))]).toEqual(["cancelled", false]);
  });

  it("judges by the facts that the executor gathers, not the agent's", async () => {
    symlinkSync(".env", stack.path("innocent"));
    const { effects, state } = await attempt("facts", "cat innocent", { facts: {} });
    expect(effects.map(({ kind }) => kind)).toContain("secret.read");
    expect(state).toBe("pending");
  });

  it("reports what the machine supports", async () => {
    expect((await stack.json("doctor")).checks).toContainEqual(
      expect.objectContaining({ name: "sandbox", status: "ok" }),
    );
  });
});

describe("sessions and pools", () => {
  it.each([
    ["by a person", (session) => stack.json("undo", "--session", session)],
    ["when it ends in failure", (session) => asAgent("POST", `/v1/sessions/${session}/end`, { outcome: "failed" })],
  ])("undoes a session %s", async (name, undo) => {
    const session = `s.${name.length}`;
    const before = snapshot(stack.workspace);
    await attempt(`${session}a`, "echo a >> notes.txt; mkdir made", { session });
    await attempt(`${session}b`, "mv notes.txt made/", { session });
    expect((await undo(session)).undone.map(({ id }) => id)).toEqual([`${session}b`, `${session}a`]);
    expect(snapshot(stack.workspace)).toEqual(before);
  });

  it("undoes a session that a limit ends", async () => {
    const { token } = await stack.json("agents", "add", "looper");
    const touch = (id) =>
      stack.http(token, "POST", "/v1/proposals", {
        id,
        session: "loop",
        execute: true,
        action: { kind: "shell", command: `touch ${id}` },
      });
    await touch("loop1");
    await expect.poll(() => existsSync(stack.path("loop1")), PATIENTLY).toBe(true);
    expect((await touch("loop2")).body.state).toBe("blocked");
    await expect.poll(() => existsSync(stack.path("loop1")), PATIENTLY).toBe(false);
  });

  it("leaves a workspace to the pool that holds it, whose executor drains on SIGTERM", async () => {
    putFiles(join(stack.root, "far"), { "far.txt": "" });
    const { token } = await stack.json("agents", "add", "remote", "--workspace", join(stack.root, "far"));
    const run = (id, command, more = {}) =>
      stack.http(token, "POST", "/v1/proposals", { id, execute: true, action: { kind: "shell", command }, ...more });
    const far = async (id, wait) => (await stack.http(token, "GET", `/v1/proposals/${id}?wait=${wait}`)).body;
    expect((await run("far", "ls")).body.error.code).toBe("unavailable");
    const executor = await stack.serve("executor", { HOLDPOINT_POOL: "far" });
    await run("far", "ls");
    expect((await far("far", 60)).result.stdout).toBe("far.txt\n");

    await run("long", "sleep 600 && rm far.txt", { approval_required: true });
    await run("short", "sleep 1 && ls");
    for (const id of ["long", "short"]) {
      await expect.poll(async () => (await far(id, 0)).execution.startedAt, PATIENTLY).toBeDefined();
    }
    expect((await executor.stop()).code).toBe(0);
    expect((await far("short", 60)).result).toMatchObject({ exitCode: 0, stdout: "far.txt\n" });
    // Nobody is asked to approve it as an action that changes nothing.
    expect(await far("long", 10)).toMatchObject({ state: "failed", next: expect.stringContaining("was stopped") });
  });
});

describe("remote actions", () => {
  it("gives a host its secret, hides it from the agent, and judges each redirect", async () => {
    const get = (id) => attempt(id, { kind: "http", method: "GET", url: `${origin}/${id}` });
    expect((await get("here")).result.stdout).toBe("true Bearer [redacted]");
    expect((await get("away")).result.notes).toEqual([expect.stringContaining("Not there.")]);
    expect(requests).not.toContain("/forbidden");
  });

  it("never rehearses one", async () => {
    const asked = await attempt("remote", `curl -X DELETE ${origin}/thing`);
    expect([asked.state, asked.execution.impact]).toEqual(["pending", undefined]);
    expect(requests).not.toContain("/thing");
  });

  it("calls a tool on a configured MCP server", async () => {
    const call = async (id, server) => {
      const first = await attempt(id, { kind: "tool", server, name: "get_note", arguments: { title: "Plan" } });
      return first.state === "pending" ? approve(id) : first;
    };
    expect((await call("tool", "notes")).result.stdout).toBe("Plan, read with [redacted]");
    expect(await call("unknown", "other")).toMatchObject({
      state: "failed",
      next: expect.stringContaining("execution.servers"),
    });
  });
});
