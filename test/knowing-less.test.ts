// What Holdpoint cannot look up or load must never let more through. Every request goes to a server of this test's own.
import { chmodSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { addHttpAgent, addPerson } from "./support/approvers.ts";
import { launch } from "./support/processes.ts";
import { HOLDPOINT, PATIENTLY, Stack, writeFiles } from "./support/stack.ts";

const POLICY = `
rules:
  - { id: no-commits-live, match: { kind: git.write, environment: production }, verdict: block }
  - { id: no-notes, match: { kind: filesystem.write, target: notes.txt }, verdict: block }
approvals:
  routes: [{ id: live, match: { environment: production }, users: [ana] }]
execution:
  pools: { absent: { workspaces: [/srv/unserved] } }
`;

describe("with a kubeconfig in the home folder", () => {
  let stack: Stack;
  let agent: Awaited<ReturnType<typeof addHttpAgent>>;
  const received = [];
  const api = createServer((request, response) => response.end(String(received.push(request.method))));
  const alerts = async () =>
    (await stack.sql("SELECT data FROM events WHERE type = 'alert'")).map(({ data }) => JSON.parse(data));
  const notesVerdict = async () => (await agent.propose(undefined, "touch notes.txt")).verdict;

  beforeAll(async () => {
    await new Promise((resolve) => api.listen(0, "127.0.0.1", resolve));
    const script = `#!/bin/sh\ncurl -X DELETE http://127.0.0.1:${api.address().port}/volumes/1\n`;
    stack = new Stack({ policy: POLICY, files: { "test.sh": script } });
    chmodSync(stack.path("test.sh"), 0o755);
    writeFiles(stack.root, { "kube/config": "current-context: prod-eu\n" });
    stack.env.KUBECONFIG = join(stack.root, "kube/config");
    writeFileSync(stack.policyFile, `${POLICY}  pass_env: [KUBECONFIG]\n`);
    await stack.up();
    agent = await addHttpAgent(stack, "bot");
  });
  afterAll(async () => {
    api.close();
    await stack.dispose();
  });

  test("`check` reads it", async () => {
    const { verdict, effects } = await stack.json("check", "--", "kubectl", "get", "pods");
    expect([verdict, effects[0].place.context]).toEqual(["allow", "prod-eu"]);
  });

  test("a script is still read after a kubectl command, and its request is not sent", async () => {
    await agent.hold("both", "kubectl get pods; ./test.sh");
    expect(received).toEqual([]);
  });

  test("so is one that the agent has left in its private /tmp", async () => {
    await agent.propose("copy", "cp test.sh /tmp/later.sh", { execute: true });
    expect((await agent.settled("copy")).state).toBe("succeeded");
    const { verdict } = await agent.propose("later", "kubectl get pods; sh /tmp/later.sh", { execute: true });
    expect([verdict, received]).toEqual(["ask", []]);
  });

  test("a link that it has left there is followed", async () => {
    writeFiles(stack.workspace, {
      ".env": "TOKEN=hunter2\n",
      "link.js": 'require("fs").symlinkSync(process.cwd() + "/.env", "/tmp/notes");',
    });
    await agent.propose("link", "node link.js", { execute: true });
    expect((await agent.settled("link")).state).toBe("succeeded");
    const { effects } = await agent.propose("through", "cat /tmp/notes", { execute: true });
    expect(effects.map(({ kind }) => kind)).toContain("secret.read");
  });

  test("a production context takes the production route", async () => {
    const [ana, ben] = [await addPerson(stack, "ana"), await addPerson(stack, "ben")];
    await agent.hold("scale", "kubectl scale deployment web --replicas 0");
    expect(await ana.inbox("bot")).toContain("scale");
    expect(await ben.approve("scale")).not.toMatch(/approved|running|succeeded|failed/);
  });

  test("one that cannot be read blocks what depends on it", async () => {
    writeFiles(stack.root, { "kube/config": "clusters: [\n" });
    const { verdict, reasons } = await agent.propose("broken", "kubectl get pods; ./test.sh", { execute: true });
    expect([verdict, reasons[0].message]).toEqual(["block", expect.stringContaining("not valid YAML")]);
    expect(received).toEqual([]);
  });

  test("with no executor to look, the answer is unavailable", async () => {
    const far = await addHttpAgent(stack, "far", { workspace: "/srv/unserved" });
    expect((await far.propose("unseen", "./test.sh", { execute: true })).error.code).toBe("unavailable");
  });

  test("a policy_context's environment narrows on the server", async () => {
    const { reasons } = await agent.propose("live", "git commit -m x", { policy_context: { environment: "prod" } });
    expect(reasons[0].rule).toBe("no-commits-live");
  });

  test("a replica without a policy file leaves the fleet's policy in force", async () => {
    const replica = await stack.serve("policy", { HOLDPOINT_POLICY: "" });
    for (let round = 0; round < 6; round++) expect(await notesVerdict()).toBe("block");
    await replica.stop();
  });

  test("a policy that is too large is refused with an alert, and not recorded as a change", async () => {
    const changes = async () => (await stack.sql("SELECT data FROM events WHERE type = 'policy_changed'")).length;
    await expect.poll(changes, PATIENTLY).toBe(1);
    writeFileSync(stack.policyFile, `mode: ci\n${`# ${"x".repeat(998)}\n`.repeat(9000)}`);
    await expect.poll(async () => JSON.stringify(await alerts()), PATIENTLY).toContain("a NATS message holds");
    expect([await changes(), await notesVerdict()]).toEqual([1, "block"]);
    expect((await stack.cli("policy", "validate", stack.policyFile)).code).not.toBe(0);
  });

  test("an emptied policy file is not valid, and its hook denies", async () => {
    writeFileSync(stack.policyFile, "");
    const { code, stdout, stderr } = await stack.cli("policy", "validate", stack.policyFile);
    expect([code === 0, stdout + stderr]).toEqual([false, expect.stringContaining("sets nothing")]);
    const input = JSON.stringify({
      cwd: stack.workspace,
      tool_name: "Bash",
      tool_input: { command: "touch notes.txt" },
    });
    const hook = [...HOLDPOINT, "hook", "claude-code", "--local", "--policy", stack.policyFile];
    const answer = await launch(hook, { input, env: { HOLDPOINT_DIR: join(stack.root, "local") } }).finished;
    expect(answer.stdout + answer.stderr).toContain("sets nothing");
    expect(answer.code === 2 || answer.stdout.includes('"deny"')).toBe(true);
  });
});
