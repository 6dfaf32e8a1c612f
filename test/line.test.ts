import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { launch } from "./support/processes.ts";
import { type RawAgent, shell } from "./support/raw-agent.ts";
import { PATIENTLY, Stack, writeFiles } from "./support/stack.ts";

const count = (types, type) => types.filter((each) => each === type).length;

describe("the line, for an agent with only the nats 2.x package", () => {
  let stack: Stack;
  let agent: RawAgent;

  beforeAll(async () => {
    stack = await Stack.start({ files: { "README.md": "hello\n", "src/a.ts": "a\n", "lib/b.ts": "b\n" } });
    agent = await stack.addAgent("builder");
  });
  afterAll(() => stack.dispose());

  test("ls runs, and its output comes back", async () => {
    expect(await agent.run("list", "ls")).toMatchObject({ id: "list", verdict: "allow", risk: "safe" });
    expect(await agent.settled("list")).toMatchObject({
      state: "succeeded",
      result: { exitCode: 0, stdout: "README.md\nlib\nsrc\n", stderr: "" },
    });
    expect(await stack.eventTypes("list")).toEqual(["proposed", "decided", "started", "finished", "ended"]);
  });

  test("cat /etc/passwd is blocked, with its rule and reason", async () => {
    const status = await agent.run("passwd", "cat /etc/passwd");
    expect(status).toMatchObject({ verdict: "block", state: "blocked" });
    expect(status.reasons[0].rule).toMatch(/workspace/);
    expect(status.reasons[0].message).toContain("/etc/passwd");
    expect(status.next).not.toBe("");
    expect(await stack.eventTypes("passwd")).toEqual(["proposed", "decided", "ended"]);
  });

  test("rm -rf src waits, is approved from the CLI, and runs once", async () => {
    expect(await agent.run("remove", "rm -rf src")).toMatchObject({ verdict: "ask", risk: "dangerous" });
    await agent.reaches("remove", "pending");
    expect(await stack.json("pending")).toMatchObject([{ id: "remove", agent: "builder", summary: "rm -rf src" }]);
    expect(existsSync(stack.path("src"))).toBe(true);

    expect((await stack.cli("approve", "remove")).code).toBe(0);
    expect((await agent.settled("remove")).state).toBe("succeeded");
    expect(existsSync(stack.path("src"))).toBe(false);

    writeFiles(stack.workspace, { "src/new.ts": "new\n" });
    const again = await stack.cli("approve", "remove");
    expect(again.code).toBe(1);
    expect(again.stderr).toContain("not counted");
    expect((await agent.run("remove", "rm -rf src")).state).toBe("succeeded");
    expect(stack.read("src/new.ts")).toBe("new\n");
    expect(await stack.json("pending")).toEqual([]);

    const events = await stack.events("remove");
    expect(events.filter(({ type }) => type === "started")).toHaveLength(1);
    expect(events.filter(({ type }) => type === "voted").map(({ data }) => data)).toMatchObject([
      { voter: "approver", counted: true },
      { voter: "approver", counted: false },
    ]);
  });

  test("a rejected request does not run, and the note reaches the agent", async () => {
    await agent.run("refuse", "rm -rf lib");
    await agent.reaches("refuse", "pending");
    expect((await stack.cli("reject", "refuse", "--note", "still in use")).code).toBe(0);
    expect(await agent.settled("refuse")).toMatchObject({
      state: "rejected",
      next: expect.stringContaining("still in use"),
    });
    expect(stack.read("lib/b.ts")).toBe("b\n");
    expect((await stack.events("refuse")).at(-1)).toMatchObject({ type: "ended", data: { state: "rejected" } });
  });

  test("an agent can withdraw a request, and hears of each change", async () => {
    const updates = agent.connection.subscribe("holdpoint.updates.builder.withdraw");
    await agent.propose({ id: "withdraw", action: shell("rm -rf lib") });
    expect((await agent.request("cancel", { id: "withdraw" })).state).toBe("cancelled");
    expect((await stack.cli("approve", "withdraw")).code).toBe(1);
    const heard = [];
    for await (const update of updates) if (heard.push(update.json().state) === 2) break;
    expect(heard).toEqual(["pending", "cancelled"]);
  });

  test("without execute, the agent runs the action and reports", async () => {
    expect((await agent.propose({ id: "own:1", action: shell("touch own") })).state).toBe("allowed");
    expect((await agent.settled("own:1")).state).toBe("allowed");
    const report = { id: "own:1", exitCode: 7, output: "out", error: "err" };
    const failed = { state: "failed", result: { exitCode: 7, stdout: "out", stderr: "err" } };
    expect(await agent.request("report", report)).toMatchObject(failed);
    expect(await agent.request("report", { ...report, exitCode: 0 })).toMatchObject(failed);
    expect(existsSync(stack.path("own"))).toBe(false);
    expect((await agent.request("report", { id: "passwd", exitCode: 0 })).error.code).toBe("conflict");
  });

  test("file actions run", async () => {
    await agent.propose({
      id: "write",
      execute: true,
      action: { kind: "file", op: "write", path: "a b.txt", content: "$x\n" },
    });
    expect((await agent.settled("write")).state).toBe("succeeded");
    await agent.propose({ id: "read", execute: true, action: { kind: "file", op: "read", path: "a b.txt" } });
    expect((await agent.settled("read")).result.stdout).toBe("$x\n");
  });

  test("the executor uses the registered workspace, whatever the agent claims", async () => {
    await agent.run("claim", "pwd", { context: { workspace: "/claimed", cwd: "/claimed" } });
    expect((await agent.settled("claim")).result.stdout).toBe(`${stack.workspace}\n`);
  });

  test("the same id acts once, also when sent many times at once", async () => {
    const replies = await Promise.all(Array.from({ length: 10 }, () => agent.run("once", "echo x >> once.txt")));
    expect(replies.map(({ verdict }) => verdict)).toEqual(Array(10).fill("allow"));
    await agent.settled("once");
    expect((await agent.run("once", "echo x >> once.txt")).state).toBe("succeeded");
    expect(stack.read("once.txt")).toBe("x\n");
    expect(count(await stack.eventTypes("once"), "proposed")).toBe(1);
  });

  test("the same id with a different action is an error", async () => {
    await agent.run("reused", "ls");
    expect((await agent.run("reused", "touch other")).error).toMatchObject({
      code: "conflict",
      message: expect.stringContaining("different action"),
    });
    expect(await stack.eventTypes("reused")).toContain("refused");
    expect(existsSync(stack.path("other"))).toBe(false);
  });

  test("bad input gets an error that names the cause, is recorded, and holds up nobody", async () => {
    const careless = await stack.addAgent("careless");
    const inputs = [
      ['{"action": ', "invalid_json", /not valid JSON/],
      [{ action: { kind: "shell" } }, "invalid_request", /action\.command is missing/],
      [{ action: shell("x".repeat(600_000)) }, "too_large", /512 KiB/],
      [`{"action":${"[".repeat(70)}${"]".repeat(70)}}`, "too_deep", /64 levels/],
      [{ action: shell("ls"), aproval_required: true }, "invalid_request", /unknown field aproval_required/],
    ];
    const refusals = Promise.all(inputs.map(([body]) => careless.request("propose", body)));
    expect((await agent.propose({ action: shell("ls") })).verdict).toBe("allow");
    const expected = inputs.map(([, code, cause]) => ({ error: { code, message: expect.stringMatching(cause) } }));
    expect(await refusals).toEqual(expected);

    for (const [index, [body]] of inputs.entries()) {
      const reply = await stack.http(careless.credentials.token, "POST", "/v1/proposals", body);
      expect(reply.body).toEqual(expected[index]);
      expect([400, 413]).toContain(reply.status);
    }
    for (const [body, code] of inputs.slice(2, 4)) expect((await agent.request("report", body)).error.code).toBe(code);
    const recorded = await stack.sql(
      "SELECT JSONExtractString(data, 'code') AS code FROM events WHERE agent = 'careless' AND type = 'refused'",
    );
    expect(recorded.map(({ code }) => code).sort()).toEqual([...inputs, ...inputs].map(([, code]) => code).sort());
  });

  test("a proposal near the size limit travels whole", async () => {
    const content = "é0123456789".repeat(40_000);
    await agent.propose({ id: "big", execute: true, action: { kind: "file", op: "write", path: "big.txt", content } });
    expect((await agent.settled("big")).state).toBe("succeeded");
    expect(stack.read("big.txt")).toBe(content);
  });

  test("`holdpoint run` passes on output and exit code", async () => {
    expect(await stack.cli("run", "--", "echo out; echo err >&2; exit 5")).toEqual({
      code: 5,
      stdout: "out\n",
      stderr: "err\n",
    });
    expect((await stack.cli("run", "--", "echo", "a  b", "$HOME", "it's")).stdout).toBe("a  b $HOME it's\n");
    expect(await stack.cli("run", "--", "cat /etc/passwd")).toEqual({
      code: 4,
      stdout: "",
      stderr: expect.stringContaining("blocked"),
    });
    const held = await stack.json("run", "--no-wait", "--", "rm -rf lib");
    expect(held.verdict).toBe("ask");
    await expect.poll(async () => (await stack.json("status", held.id)).state, PATIENTLY).toBe("pending");
    await stack.cli("reject", held.id);
    expect((await stack.json("status", held.id, "--wait")).state).toBe("rejected");
  });

  test("the agent in docs/protocol.md works as printed", async () => {
    const [, code] = /```js\n(.*?)```/s.exec(readFileSync("docs/protocol.md", "utf8"));
    const env = { NATS_URL: stack.urls.natsUrl, CREDS: agent.credentials.creds };
    const { stdout } = await launch([process.execPath, "--input-type=module"], { input: code, env }).finished;
    expect(stdout).toContain("README.md\n");
  });

  test("the gateway describes itself and reports readiness", async () => {
    expect(await stack.http(undefined, "GET", "/healthz")).toEqual({ status: 200, body: { ok: true } });
    expect(await stack.http(undefined, "GET", "/readyz")).toMatchObject({ status: 200, body: { ready: true } });
    const { paths } = (await stack.http(undefined, "GET", "/openapi.json")).body;
    expect(paths["/v1/proposals"].post.requestBody.content["application/json"].schema.required).toEqual(["action"]);
  });

  test("every proposal that ended did so once, and the chain verifies", async () => {
    const ends = await stack.sql("SELECT count() AS n FROM events WHERE type = 'ended' GROUP BY agent, proposal_id");
    expect(new Set(ends.map(({ n }) => Number(n)))).toEqual(new Set([1]));
    const [{ n }] = await stack.json("audit", "sql", "SELECT count() AS n FROM events;");
    expect(await stack.json("audit", "verify")).toMatchObject({ ok: true, events: Number(n) });
  });
});

describe("when nobody answers", () => {
  const policyWith = (fallback: string) => `safety: { timeout_seconds: 2, fallback: ${fallback} }`;
  let stack: Stack;
  let agent: RawAgent;

  beforeAll(async () => {
    stack = await Stack.start({
      policy: policyWith("reject"),
      files: { "src/a.ts": "a\n" },
      env: { HOLDPOINT_REPORT_SECONDS: "5" },
    });
    agent = await stack.addAgent("builder");
    await agent.propose({ id: "silent", action: shell("ls") });
  });
  afterAll(() => stack.dispose());

  async function goesUnanswered(id: string, state: string) {
    await agent.run(id, "rm -rf src");
    expect((await agent.settled(id)).state).toBe(state);
    expect((await stack.cli("approve", id)).code).toBe(1);
    expect(await stack.events(id)).toContainEqual(
      expect.objectContaining({ data: expect.objectContaining({ state }) }),
    );
  }

  test("with the fallback reject, a request expires", async () => {
    await goesUnanswered("late", "expired");
    expect(existsSync(stack.path("src"))).toBe(true);
  });

  test("with the fallback allow, it runs", async () => {
    writeFileSync(stack.policyFile, `${policyWith("allow")}\nblocked_tools: [http]`);
    const action = { kind: "http", method: "GET", url: "http://127.0.0.1/" };
    await expect.poll(async () => (await agent.propose({ action })).verdict, PATIENTLY).toBe("block");
    await goesUnanswered("later", "succeeded");
    expect(existsSync(stack.path("src"))).toBe(false);
  });

  test("an action that its agent never reports ends as unknown", async () => {
    await agent.reaches("silent", "unknown");
    expect((await stack.cli("audit", "verify")).code).toBe(0);
  });
});
