import { appendFileSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { createConnection, createServer as createTcpServer } from "node:net";
import { join, resolve } from "node:path";
import { text } from "node:stream/consumers";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { check, connect, type Holdpoint, RefusedError } from "#client";
import { launch } from "./support/processes.ts";
import { shell } from "./support/raw-agent.ts";
import { PATIENTLY, Stack, writeFiles } from "./support/stack.ts";

let stack: Stack;
beforeAll(async () => {
  stack = await Stack.start({ files: { "README.md": "hello\n" } });
});
afterAll(() => stack.dispose());

const pending = async () => (await stack.http(stack.token("approver"), "GET", "/v1/requests")).body;
async function answer(choice) {
  await expect.poll(pending, PATIENTLY).toHaveLength(1);
  const [{ id, agent }] = await pending();
  expect(
    (await stack.http(stack.token("approver"), "POST", `/v1/requests/${id}/votes?agent=${agent}`, { choice })).status,
  ).toBe(200);
}
function removable(name) {
  writeFiles(stack.workspace, { [`${name}/a.ts`]: "a\n" });
  return `rm -rf ${name}`;
}

describe.each(["http", "nats"])("the SDK over %s", (transport) => {
  let client: Holdpoint;
  let open: () => Promise<Holdpoint>;
  beforeAll(async () => {
    const { natsUrl, ...added } = await stack.json("agents", "add", transport);
    const defaults = { context: { cwd: stack.workspace } };
    open = () => connect({ ...added, ...(transport === "nats" && { natsUrl }), defaults });
    client = await open();
  });
  afterAll(() => client.close());

  test("runs, proposes and reports", async () => {
    expect(await client.run("cat README.md")).toMatchObject({ state: "succeeded", result: { stdout: "hello\n" } });
    const { id, state } = await client.propose(shell("ls"));
    expect(state).toBe("allowed");
    expect(await client.report(id, { exitCode: 3, output: "\u0001".repeat(2_000_000) })).toMatchObject({
      state: "failed",
    });
    await expect(client.status("absent")).rejects.toMatchObject({ code: "not_found" });
    await expect(client.propose({ action: shell("ls"), aproval_required: true })).rejects.toThrow("aproval_required");
  });

  test("a guarded function runs only when allowed", async () => {
    const ran = [];
    const guarded = client.guard((command) => ran.push(command), { describe: shell });
    await expect(guarded("cat /etc/passwd")).rejects.toBeInstanceOf(RefusedError);
    const command = removable(transport);
    const rejected = guarded(command).catch((error) => error.status.state);
    await answer("reject");
    expect([await rejected, ran]).toEqual(["rejected", []]);
    const approved = guarded(command);
    await answer("approve");
    expect([await approved, ran]).toEqual([1, [command]]);
  });

  test("giving up withdraws the request", async () => {
    const abort = new AbortController();
    const waiting = client
      .propose(shell(removable("given-up")), { wait: true, signal: abort.signal })
      .catch((error) => error.name);
    await expect.poll(pending, PATIENTLY).toHaveLength(1);
    abort.abort();
    expect(await waiting).toBe("AbortError");
    await expect.poll(pending, PATIENTLY).toEqual([]);
  });

  test("its signal fires on an emergency stop, and is new after a resume", async () => {
    // Over NATS a stop must reach a signal that is first read afterwards.
    const early = transport === "http" && client.signal;
    await stack.cli("stop", "--agent", transport);
    const signal = early || client.signal;
    await expect.poll(() => signal.aborted, PATIENTLY).toBe(true);
    const latecomer = await open();
    await expect.poll(() => latecomer.signal.aborted, PATIENTLY).toBe(true);
    await latecomer.close();
    await stack.cli("resume", "--agent", transport);
    await expect.poll(() => client.signal.aborted, PATIENTLY).toBe(false);
  });
});

test("when a reply is lost, the SDK asks again and the action runs once", async () => {
  let lost = 0;
  const lossy = createServer(async (request, response) => {
    const reply = await stack.http(
      stack.token("agent"),
      request.method,
      request.url,
      (await text(request)) || undefined,
    );
    if (request.method === "POST" && lost++ < 2) response.destroy();
    else response.end(JSON.stringify(reply.body));
  });
  await new Promise((listening) => lossy.listen(0, "127.0.0.1", listening));
  const client = await connect({ httpUrl: `http://127.0.0.1:${lossy.address().port}`, token: "added by the relay" });
  expect((await client.run("echo x >> once.txt")).state).toBe("succeeded");
  expect([lost, stack.read("once.txt")]).toEqual([3, "x\n"]);
  lossy.close().closeAllConnections();
});

test("over NATS, the SDK reconnects when its connection drops", async () => {
  const added = await stack.json("agents", "add", "dropped");
  const sockets = [];
  const relay = createTcpServer((socket) => {
    const server = createConnection(Number(new URL(added.natsUrl).port), "127.0.0.1");
    for (const end of [socket, server]) sockets.push(end.on("error", () => {}));
    socket.pipe(server).pipe(socket);
  });
  await new Promise((listening) => relay.listen(0, "127.0.0.1", listening));
  const client = await connect({ ...added, natsUrl: `nats://127.0.0.1:${relay.address().port}` });
  for (const socket of sockets.splice(0)) socket.destroy();
  await expect.poll(() => sockets.length, PATIENTLY).toBe(2);
  expect((await client.run("ls")).state).toBe("succeeded");
  await client.close();
  relay.close();
});

test("`check` decides with no server", async () => {
  const context = { workspace: stack.workspace };
  const verdicts = await Promise.all(
    ["ls", removable("checked"), "sudo ls"].map((command) => check({ action: shell(command), context })),
  );
  expect(verdicts.map(({ verdict }) => verdict)).toEqual(["allow", "ask", "block"]);
});

describe("the hook, as a process", () => {
  const input = (command, more = {}) =>
    JSON.stringify({ session_id: "s", cwd: stack.workspace, tool_name: "Bash", tool_input: { command }, ...more });
  const start = (command, ...flags) => stack.spawn(["hook", "codex", ...flags], { input: input(command) });
  const hook = async (command, ...flags) => (await start(command, ...flags).finished).stdout;

  test("a patch with several parts that ask is one request, which shows them all and is approved once", async () => {
    const files = ["prod.json", "notes.md", "config/production.yaml"];
    const patch = [
      "*** Begin Patch",
      ...files.flatMap((file) => [`*** Add File: ${file}`, `+for ${file}`]),
      "*** End Patch",
    ];
    const call = input("", { tool_name: "apply_patch", tool_input: { command: patch.join("\n") } });
    const attempt = async (wait) =>
      (await stack.spawn(["hook", "codex", "--wait", wait], { input: call }).finished).stdout;
    for (const _ of ["first", "retry"]) expect(await attempt("0")).toMatch(/"deny".*pending/);
    const [{ id }, ...others] = await pending();
    expect(others).toEqual([]);
    const { stdout: shown } = await stack.cli("pending", id);
    for (const file of files) expect(shown).toContain(`for ${file}`);
    await answer("approve");
    expect(await attempt("30")).toBe("");
    expect(JSON.stringify(await stack.events(id))).not.toContain("for notes.md");
  });

  test("it says to try again before its deadline, and the approval is then used once", async () => {
    const command = removable("retried");
    expect(await hook(command, "--wait", "0.2")).toMatch(/"deny".*pending.*Try the same action again/);
    await answer("approve");
    expect(await hook(command)).toBe("");
    expect(await hook(command, "--wait", "0")).toContain("pending");
    await answer("reject");
  });

  test("an interrupted hook withdraws its request", async () => {
    const waiting = start(removable("interrupted"), "--no-standby");
    await expect.poll(pending, PATIENTLY).toHaveLength(1);
    expect((await waiting.stop()).stdout).toContain('"deny"');
    await expect.poll(pending, PATIENTLY).toEqual([]);
  });

  test.each([
    ["with", ["--wait", "0"]],
    ["without", ["--local"]],
  ])("%s a server, one command makes the last question a rule", async (name, flags) => {
    const command = removable(name);
    expect(await hook(command, ...flags)).toContain('"deny"');
    expect(await stack.cli("allow")).toMatchObject({ code: 0, stdout: expect.stringContaining(stack.path(name)) });
    for (const _ of [1, 2]) await expect.poll(() => hook(command, ...flags), PATIENTLY).toBe("");
    expect(await hook(removable(`${name}-other`), ...flags)).toContain('"deny"');
    if (name === "with") await answer("reject");
    else expect(await stack.json("allow", "--remove", "1")).toEqual([]);
  });

  test("a changed policy file applies at once, with its conditions", async () => {
    const flags = ["--local", "--policy", join(stack.root, "local.yaml")];
    for (const [policy, printed] of [
      ["mode: read_only", /deny/],
      ["{}", /^$/],
      ["rules: [{ id: no-ls, when: 'effect.program == \"ls\"', verdict: block }]", /no-ls/],
    ]) {
      writeFileSync(flags[2], policy);
      for (const _ of ["parsed", "cached"]) expect(await hook("ls", ...flags)).toMatch(printed);
    }
  });

  test("bad arguments deny in the way that every host understands", async () => {
    for (const args of [["nobody"], ["codex", "--wait", "soon"], ["codex", "--what"]]) {
      expect(await stack.cli("hook", ...args)).toEqual({
        code: 2,
        stdout: "",
        stderr: expect.stringContaining("did not run"),
      });
    }
  });

  test("`doctor` finds it, proves that it denies, and sees when it is weakened", async () => {
    const env = { HOME: join(stack.root, "home"), CLAUDE_CONFIG_DIR: "", CODEX_HOME: "", GEMINI_CLI_HOME: "" };
    const json = async (...args) => JSON.parse((await stack.spawn([...args, "--json"], { env }).finished).stdout);
    const findings = async () => (await json("doctor")).checks.filter(({ name }) => name.endsWith(" hook"));
    const { file } = await json("install", "claude-code");
    await json("install", "cursor", "--project", "--local");
    expect(await findings()).toMatchObject([
      { name: "claude-code hook", status: "ok" },
      { name: "cursor hook", status: "ok" },
    ]);
    writeFileSync(file, readFileSync(file, "utf8").replace('"block"', '"continue"'));
    expect((await findings())[0]).toMatchObject({ status: "fail", message: expect.stringContaining("fail-closed") });
    writeFileSync(file, JSON.stringify({ ...JSON.parse(readFileSync(file, "utf8")), disableAllHooks: true }));
    const [{ message }] = await findings();
    expect([message.includes("switches all hooks off"), message.split(file).length - 1]).toEqual([true, 1]);
  });

  test("`audit import` takes in the local trail", async () => {
    await hook("echo local", "--local");
    expect((await stack.cli("audit", "import")).code).toBe(0);
    const query = "SELECT type FROM events WHERE agent = 'codex' AND data LIKE '%echo local%' AND type = 'proposed'";
    await expect.poll(() => stack.sql(query), PATIENTLY).toHaveLength(1);
  });
});

describe("the mailbox bridge", () => {
  const box = () => join(stack.root, "mailbox");
  const result = (id) => JSON.parse(readFileSync(join(box(), "results", `${id}.json`), "utf8"));
  const lines = (tasks) => tasks.map((task) => `${JSON.stringify(task)}\n`).join("");

  test("it enforces each envelope's restrictions", async () => {
    const touch = { command: "touch forbidden" };
    const tasks = [
      { task_id: "plain", command: "echo once >> mailbox.txt; echo hi" },
      { task_id: "budget", ...touch, cost: 5, budget_limit: 1 },
      { task_id: "context", ...touch, policy_context: "read_only" },
      { task_id: "domain", ...touch, trust_domain: "strangers" },
      { task_id: "tools", ...touch, allowed_tools: ["file"] },
      { task_id: "typo", ...touch, alowed_tools: [] },
      { task_id: "../escape", ...touch },
    ];
    writeFiles(box(), { "tasks.jsonl": lines(tasks) });
    expect(await stack.json("mailbox", box(), "--validate")).toMatchObject({
      tasks: 5,
      problems: [{ line: 6 }, { line: 7 }],
    });
    expect((await stack.cli("mailbox", box(), "--once")).code).toBe(0);
    expect(result("plain")).toMatchObject({ task_id: "plain", state: "succeeded", result: { stdout: "hi\n" } });
    expect(["budget", "context", "domain", "tools", "typo"].map((id) => result(id).state)).toEqual([
      ...Array(4).fill("blocked"),
      "invalid",
    ]);
    expect([existsSync(stack.path("forbidden")), readdirSync(box())]).toEqual([false, ["results", "tasks.jsonl"]]);
  });

  test("it survives a half-written line and being killed, and runs nothing twice", async () => {
    rmSync(join(box(), "results/plain.json"));
    const line = lines([{ task_id: "held", command: "echo held >> mailbox.txt", approval_required: true }]);
    appendFileSync(join(box(), "tasks.jsonl"), line.slice(0, 30));
    const first = stack.spawn(["mailbox", box()]);
    await first.printed(/line 7/);
    appendFileSync(join(box(), "tasks.jsonl"), line.slice(30));
    await first.printed(/held +pending/);
    await first.stop("SIGKILL");
    const second = stack.spawn(["mailbox", box(), "--once"]);
    await answer("approve");
    await second.finished;
    expect([result("held").state, stack.read("mailbox.txt")]).toEqual(["succeeded", "once\nheld\n"]);
  });
});

describe("the examples", () => {
  test.each([
    ["nats-agent.mjs", process.execPath],
    ["agent.py", "python3"],
  ])("%s", async (example, interpreter) => {
    const name = interpreter === "python3" ? "python" : "raw";
    writeFileSync(join(stack.root, name), JSON.stringify(await stack.json("agents", "add", name)));
    const commands = ["cat README.md", "cat /etc/passwd", removable(name)];
    const run = launch([interpreter, resolve("examples", example), join(stack.root, name), ...commands], {
      cwd: stack.workspace,
    });
    await answer("approve");
    expect((await run.finished).stdout).toMatch(
      /README.md: succeeded\nhello\n.*passwd: blocked.*rm -rf \w+: succeeded/s,
    );
    expect(existsSync(stack.path(name))).toBe(false);
  });

  test("agent.ts", async () => {
    const command = [
      resolve("node_modules/.bin/tsx"),
      "--tsconfig",
      resolve("tsconfig.json"),
      resolve("examples/agent.ts"),
    ];
    const { stdout, stderr } = await launch(command, { cwd: stack.workspace, env: stack.env }).finished;
    expect(stdout, stderr).toMatch(
      /--force: (ask|block).*ls: succeeded.*README.md.*example.txt: saved.*config: Holdpoint blocked/s,
    );
    expect(stack.read("example.txt")).toBe("hello\n");
  });
});

test("a waiting SDK outlives a restart of Holdpoint", async () => {
  process.env.HOLDPOINT_DIR = stack.stateDir;
  const client = await connect({ defaults: { context: { cwd: stack.workspace } } });
  const waiting = client.propose(shell(removable("restart")), { wait: true });
  await expect.poll(pending, PATIENTLY).toHaveLength(1);
  await stack.process.stop();
  await stack.up();
  await answer("approve");
  expect((await waiting).state).toBe("approved");
});
