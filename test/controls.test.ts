import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { descendantsOf, type Launched } from "./support/processes.ts";
import { type RawAgent, shell } from "./support/raw-agent.ts";
import { PATIENTLY, Stack } from "./support/stack.ts";

const POLICY = `
groups:
  crowd:
    agents: [crowd-*]
    limits:
      budgets: [{ kind: git.write, max: 25, per: 1 hour }]
      rates: [{ kind: git.write, max: 20, per: 1 hour }]
  wreckers:
    agents: wrecker
    limits: { budgets: [{ kind: infra.delete, max: 1, per: 1 hour }] }
execution: { revert_failed_sessions: true, max_output: 1 MiB }
agents:
  maker: { limits: { maxIterations: 2, rates: { kind: filesystem.write, max: 2, per: 1h } } }
  brief: { limits: { maxIterations: 3 } }
  spender: { stop_on: { exhaustion: agent } }
  watched: { mode: ci, stop_on: { tamper: agent } }
`;

describe("controls with memory, on two replicas of the policy service", () => {
  let stack: Stack;
  let replica: Launched;
  const operator = (method, path, body?) => stack.http(stack.token("operator"), method, path, body);
  const alerts = async (kind) =>
    (await stack.sql("SELECT data FROM events WHERE type = 'alert'"))
      .map(({ data }) => JSON.parse(data))
      .filter((alert) => alert.kind === kind);
  const ask = (agent: RawAgent, command: string, more = {}) => agent.propose({ action: shell(command), ...more });
  const ruleOf = (status) => `${status.verdict} ${status.reasons[0].rule}`;
  const attempt = async (agent: RawAgent, command: string, session: string, exitCode: number, output = "") =>
    agent.request("report", { id: (await ask(agent, command, { session })).id, exitCode, output });
  let crowd: RawAgent[];

  beforeAll(async () => {
    stack = await Stack.start({ policy: POLICY, files: { "src/a.ts": "a\n", ".env": "KEY=1\n" } });
    replica = await stack.serve("policy", { HOLDPOINT_POLICY: stack.policyFile });
  });
  afterAll(() => stack.dispose());

  test("under concurrent load they admit exactly a group's budget, and no agent passes its rate", async () => {
    crowd = await Promise.all(["crowd-1", "crowd-2"].map((name) => stack.addAgent(name)));
    const commit = (agent, index) => ask(agent, "git commit -m x", { id: `c${index}` });
    const allowedOf = (statuses) => statuses.filter(({ verdict }) => verdict === "allow").length;
    const burst = (agent) => Promise.all(Array.from({ length: 60 }, (_, index) => commit(agent, index % 50)));
    const distinct = (statuses) => [...new Map(statuses.map((status) => [status.id, status])).values()];

    const first = distinct(await burst(crowd[0]));
    expect(allowedOf(first)).toBe(20);
    const second = distinct(await burst(crowd[1]));
    expect(allowedOf(second)).toBe(5);
    expect(await commit(crowd[1], 99)).toMatchObject({
      state: "blocked",
      reasons: [
        { rule: "limits.budgets", message: expect.stringContaining("25 git.write in 1 hour for the group crowd") },
      ],
      next: expect.stringContaining("There is room again in"),
    });
    expect(ruleOf(await ask(crowd[0], "git commit -m x", { session: "fresh" }))).toBe("block limits.rates");
    expect((await ask(crowd[0], "git status")).verdict).toBe("allow");
    expect((await operator("GET", "/v1/limits?agent=crowd-2")).body).toMatchObject([
      { used: 5, max: 20 },
      { used: 25, max: 25 },
    ]);
  });

  test("no approval passes a damage budget, and a request that is rejected uses none of it", async () => {
    const agent = await stack.addAgent("wrecker");
    for (const id of ["d1", "d2", "d3"]) {
      expect((await ask(agent, `kubectl delete pod ${id}`, { id })).state).toBe("pending");
    }
    await stack.cli("reject", "d1");
    await stack.cli("approve", "d2");
    await stack.cli("approve", "d3");
    expect((await agent.settled("d2")).state).toBe("approved");
    expect(await agent.settled("d3")).toMatchObject({ state: "blocked", reasons: [{ rule: "limits.budgets" }] });
    expect(ruleOf(await ask(agent, "kubectl delete pod d4"))).toBe("block limits.budgets");
  });

  test("a limit that ends a session gives a summary, and tells a person once", async () => {
    const agent = await stack.addAgent("brief");
    for (const command of ["ls", "sudo ls", "git status"]) await ask(agent, command, { session: "one" });
    const ended = await ask(agent, "ls", { session: "one" });
    expect(ruleOf(ended)).toBe("block limits.maxIterations");
    expect(ended.reasons[0].message).toContain("2 allowed, 0 held for approval, 1 blocked");
    await ask(agent, "ls", { session: "one" });
    expect((await ask(agent, "ls", { session: "two" })).verdict).toBe("allow");
    const told = async () => (await alerts("limit_reached")).filter(({ message }) => message.startsWith("brief"));
    await expect.poll(told, PATIENTLY).toHaveLength(1);
  });

  test("executed actions count once each, and a session that a limit ends is reverted", async () => {
    const agent = await stack.addAgent("maker");
    for (const id of ["m1", "m2"]) {
      await agent.run(id, `touch ${id}`, { session: "s" });
      expect((await agent.settled(id)).state).toBe("succeeded");
    }
    const made = () => ["m1", "m2"].filter((name) => existsSync(stack.path(name)));
    expect(made()).toHaveLength(2);
    expect(ruleOf(await ask(agent, "ls", { session: "s" }))).toBe("block limits.maxIterations");
    await expect.poll(made, PATIENTLY).toEqual([]);
  });

  test("costs add up exactly against a proposal's own budget", async () => {
    const agent = await stack.addAgent("payer");
    const verdicts = [];
    for (let turn = 0; turn < 4; turn++)
      verdicts.push(ruleOf(await ask(agent, "ls", { cost: 0.1, budget_limit: 0.3 })));
    expect(verdicts).toEqual([...Array(3).fill("allow safety.level"), "block budget_limit"]);
  });

  test("a run that the executor ends at one of its limits stops its agent, and one that only fails does not", async () => {
    const agent = await stack.addAgent("spender");
    await agent.run("fails", "ls missing");
    expect((await agent.settled("fails")).state).toBe("failed");
    expect((await agent.run("floods", "seq 1000000")).verdict).toBe("allow");
    expect((await agent.settled("floods")).state).toBe("failed");
    await expect
      .poll(async () => (await ask(agent, "ls")).reasons, PATIENTLY)
      .toMatchObject([{ rule: "stop", message: expect.stringContaining("The run floods of spender reached a limit") }]);
    await stack.json("resume", "--agent", "spender");
  });

  test("editing and rerunning never pauses; one failure thrice does, and a new session does not escape", async () => {
    const agent = await stack.addAgent("looper");
    await ask(agent, "ls", { session: "older" });
    for (let turn = 0; turn < 4; turn++) {
      await attempt(agent, `echo ${turn} > src/a.ts`, "work", 0);
      await attempt(agent, "npm test", "work", 1, "1 failed");
    }
    for (const took of ["0.31s", "0.35s"]) await attempt(agent, "npm test", "work", 1, `2 failed in ${took}`);
    expect((await attempt(agent, "npm test", "work", 1, "2 failed in 0.4s")).next).toContain("3 times in a row");

    await expect.poll(async () => ruleOf(await ask(agent, "ls", { session: "work" })), PATIENTLY).toBe("block pause");
    expect(ruleOf(await ask(agent, "ls", { session: "newer" }))).toBe("block pause");
    expect((await ask(agent, "ls", { session: "older" })).verdict).toBe("allow");
    expect(await stack.json("resume", "--agent", "looper")).toMatchObject({ resumed: [{ kind: "pause" }] });
    expect((await ask(agent, "ls", { session: "work" })).verdict).toBe("allow");
  });

  test("a success or an edit ends a row of failures, whichever replica noted them", async () => {
    const agent = await stack.addAgent("trier");
    for (let turn = 0; turn < 12; turn++) {
      await (turn % 2 ? attempt(agent, "ls", "work", 0) : ask(agent, "touch src/a.ts", { session: "work" }));
      for (const _ of [1, 2]) expect((await attempt(agent, "npm test", "work", 1)).next).toContain("exit code 1");
    }
  });

  test("after a session has read a secret, what it sends out asks", async () => {
    const agent = await stack.addAgent("reader");
    const push = (session) => ask(agent, "git push origin agent/work", { session });
    await ask(agent, "cat .env", { id: "secret", session: "told" });
    // Often enough that each replica has seen the session unmarked.
    const pushes = async () => new Set((await Promise.all(Array(20).fill("told").map(push))).map(ruleOf));
    for (let turn = 0; turn < 20; turn++) expect((await push("told")).verdict).toBe("allow");
    await stack.cli("approve", "secret");
    expect(await pushes()).toEqual(new Set(["ask after_secret"]));
    expect((await ask(agent, "ls", { session: "told" })).verdict).toBe("allow");
    expect((await push("other")).verdict).toBe("allow");
  });

  test("naming a folder inside the registered workspace does not slip past a pattern", async () => {
    const agent = await stack.addAgent("narrow", stack.workspace);
    const status = await ask(agent, "echo x > config", { context: { workspace: stack.path(".git") } });
    expect(ruleOf(status)).toBe("block protected_files");
  });

  test("a stop blocks proposals, cancels requests and kills a running process tree, for that agent alone", async () => {
    const agent = await stack.addAgent("runner");
    const sleepers = () =>
      descendantsOf(stack.process.child.pid).filter(({ command }) => command.join(" ").trim() === "sleep 987");
    await ask(agent, "git reset --hard", { id: "waiting" });
    await agent.run("long", "sleep 987 & sleep 987");
    await expect.poll(sleepers, PATIENTLY).toHaveLength(2);

    expect(await stack.json("stop", "--agent", "runner", "--reason", "drill")).toMatchObject({ agent: "runner" });
    for (const id of ["waiting", "long"]) expect((await agent.settled(id)).state).toBe("cancelled");
    await expect.poll(sleepers, PATIENTLY).toHaveLength(0);
    expect((await ask(agent, "ls")).reasons).toEqual([{ rule: "stop", message: expect.stringContaining("drill") }]);
    expect((await ask(crowd[0], "ls")).verdict).toBe("allow");
  });

  test("only an operator stops or resumes, and a misspelt name is refused", async () => {
    for (const method of ["POST", "DELETE"]) {
      expect((await stack.http(stack.token("agent"), method, "/v1/stops", {})).status).toBe(403);
    }
    expect((await operator("POST", "/v1/stops", { agent: "runer" })).status).toBe(404);
    expect((await operator("POST", "/v1/stops", { agnet: "runner" })).status).toBe(400);
    expect((await operator("GET", "/v1/stops")).body).toMatchObject([{ agent: "runner" }]);
  });

  test.each([
    ["a group", ["--group", "crowd"]],
    ["everything", []],
  ])("%s can be stopped and resumed", async (_name, flags) => {
    await stack.json("stop", ...flags);
    for (const agent of crowd) expect(ruleOf(await ask(agent, "ls"))).toBe("block stop");
    expect((await stack.json("resume", ...flags)).remaining).toMatchObject([{ agent: "runner" }]);
    expect((await ask(crowd[0], "ls")).verdict).toBe("allow");
  });

  test("the policy stops an agent that tampers, and capabilities show its envelope and the stop", async () => {
    const agent = await stack.addAgent("watched");
    expect((await ask(agent, "holdpoint resume")).verdict).toBe("block");
    const capabilities = async () =>
      (await stack.http(agent.credentials.token, "GET", "/capabilities?agent=brief")).body;
    await expect.poll(capabilities, PATIENTLY).toMatchObject({
      actionKinds: expect.arrayContaining(["shell", "sql"]),
      effectKinds: expect.arrayContaining([{ kind: "git.push", tier: "network" }]),
      envelope: { agent: "watched", permissions: { shellExecution: true, networkAccess: false } },
      stops: [{ agent: "watched", by: "the policy" }],
    });
  });

  test("a changed file comes into force on both, and a bad one leaves it there and raises one alert", async () => {
    const twenty = () => Promise.all(Array.from({ length: 20 }, () => ask(crowd[0], "git status")));
    const seen = async () => [...new Set((await twenty()).map(({ verdict, policy }) => `${verdict} ${policy}`))];
    writeFileSync(stack.policyFile, `${POLICY}policies: { git: { read: block } }\n`);
    const { hash } = await stack.json("policy", "validate", stack.policyFile);
    await expect.poll(seen, PATIENTLY).toEqual([`block ${hash}`]);

    writeFileSync(stack.policyFile, readFileSync(stack.policyFile, "utf8").replace("policies", "polices"));
    await expect
      .poll(() => alerts("bad_policy"), PATIENTLY)
      .toMatchObject([{ message: expect.stringContaining('Did you mean "policies"') }]);
    expect(await seen()).toEqual([`block ${hash}`]);
    writeFileSync(stack.policyFile, POLICY);
  });

  test("stops and spent budgets hold after everything is killed", async () => {
    replica.child.kill("SIGKILL");
    await stack.kill();
    await stack.up();
    expect(await stack.json("stop", "--list")).toHaveLength(2);
    const agent = await stack.connect(crowd[1].credentials);
    expect(ruleOf(await ask(agent, "git commit -m x"))).toBe("block limits.budgets");
    await stack.json("stop", "--agent", "crowd-2");
    expect(ruleOf(await ask(agent, "ls"))).toBe("block stop");
  });

  test("init writes a policy that is valid, passes its cases and is never overwritten", async () => {
    expect((await stack.cli("init")).code).toBe(0);
    expect(await stack.json("policy", "test")).toEqual({ passed: 3, failed: 0, failures: [] });
    expect(JSON.parse(stack.read("holdpoint.schema.json")).properties).toHaveProperty("rules");
    writeFileSync(stack.path("holdpoint.yaml"), "safety:\n  level: strict\n");
    expect((await stack.cli("init")).code).toBe(1);
    expect(await stack.cli("policy", "test")).toMatchObject({
      code: 1,
      stdout: expect.stringContaining("holdpoint.cases.yaml:2: npm test\n  expected allow, got ask"),
    });
    writeFileSync(stack.path("holdpoint.yaml"), "safety:\n  levl: strict\n");
    expect(await stack.cli("policy", "validate")).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('holdpoint.yaml:2:3: Unknown key "levl" in safety. Did you mean "level"?'),
    });
  });
});
