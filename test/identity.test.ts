import { copyFileSync, existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { connect } from "nats";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { natsTransport } from "../packages/client/src/transports/nats.ts";
import { withTemporal } from "./support/approvers.ts";
import { RawAgent, shell } from "./support/raw-agent.ts";
import { PATIENTLY, Stack } from "./support/stack.ts";

let stack: Stack;
let first: RawAgent;
let second: RawAgent;

beforeAll(async () => {
  stack = await Stack.start({ files: { "src/a.ts": "a\n" } });
  [first, second] = await Promise.all([stack.addAgent("first"), stack.addAgent("second")]);
  await first.run("held", "rm -rf src");
  await first.reaches("held", "pending");
});
afterAll(() => stack.dispose());

test("NATS refuses a client with no credentials", async () => {
  await expect(connect({ servers: stack.urls.natsUrl })).rejects.toThrow(/Authorization/i);
});

test.each([
  "holdpoint.agent.first.propose",
  "holdpoint.agent.first.cancel",
  "holdpoint.queue.votes.default",
  "holdpoint.queue.grants.default",
  "holdpoint.updates.first.held",
  "$KV.holdpoint_proposals.held.first",
  "$JS.API.STREAM.LIST",
])("an agent cannot publish to %s", async (subject) => {
  await expect(second.connection.request(subject, "{}", { timeout: 30_000 })).rejects.toThrow(/Permissions Violation/i);
});

test.each(["_INBOX.first.>", "_INBOX.>", "holdpoint.updates.first.>", "holdpoint.agent.*.propose", ">"])(
  "an agent cannot subscribe to %s",
  async (subject) => {
    const messages = second.connection.subscribe(subject)[Symbol.asyncIterator]();
    await expect(messages.next()).rejects.toThrow(/Permissions Violation/i);
  },
);

test("a reply subject cannot carry an answer into another agent's inbox", async () => {
  const inbox = first.connection.subscribe("_INBOX.first.planted");
  await first.connection.flush();
  const proposal = JSON.stringify({ id: "planted", action: shell("ls") });
  second.connection.publish("holdpoint.agent.second.propose", proposal, { reply: "_INBOX.first.planted" });
  const refusals = "SELECT 1 FROM events WHERE agent = 'second' AND JSONExtractString(data, 'code') = 'forbidden'";
  await expect.poll(() => stack.sql(refusals), PATIENTLY).toHaveLength(1);
  expect(inbox.getReceived()).toBe(0);
  expect((await second.request("status", { id: "planted" })).error.code).toBe("not_found");
});

test("an agent cannot see or cancel another's proposal", async () => {
  expect((await second.request("status", { id: "held" })).error.code).toBe("not_found");
  expect((await second.request("cancel", { id: "held" })).error.code).toBe("not_found");
  expect((await stack.http(second.credentials.token, "GET", "/v1/proposals/held?agent=first")).status).toBe(404);
});

test("each token opens only its own routes", async () => {
  const vote = ["POST", "/v1/requests/held/votes", { choice: "approve" }];
  const attempts = [
    [first.credentials.token, vote, 403],
    [stack.token("agent"), vote, 403],
    [stack.token("operator"), vote, 403],
    [undefined, vote, 401],
    [`${stack.token("approver")}x`, vote, 401],
    [first.credentials.token.replace("hp_agent.first", "hp_person.approver"), vote, 401],
    [first.credentials.token, ["GET", "/v1/requests"], 403],
    [first.credentials.token, ["POST", "/v1/agents", { name: "mine" }], 403],
    [stack.token("approver"), ["POST", "/v1/audit/sql", { query: "SELECT 1" }], 403],
    [stack.token("operator"), ["POST", "/v1/proposals", { action: shell("ls") }], 403],
  ];
  for (const [token, request, status] of attempts) expect((await stack.http(token, ...request)).status).toBe(status);
  expect(await stack.sql("SELECT 1 FROM events WHERE type = 'access_refused'")).toHaveLength(attempts.length);
  expect((await first.request("status", { id: "held" })).state).toBe("pending");
});

test("a signal sent straight to Temporal approves nothing, unsigned or copied from another request", async () => {
  await first.propose({ id: "other", action: shell("rm -rf elsewhere") });
  await withTemporal(stack, async ({ workflow }) => {
    const other = workflow.getHandle("approval/first/other");
    // Under load the start comes late. After the vote it would open a second run, which holds no signal.
    await expect.poll(() => other.describe(), PATIENTLY).toBeDefined();
    expect((await stack.cli("approve", "other")).code).toBe(0);
    const { events } = await other.fetchHistory();
    const signal = events.find((event) => event.workflowExecutionSignaledEventAttributes);
    const genuine = JSON.parse(
      Buffer.from(signal.workflowExecutionSignaledEventAttributes.input.payloads[0].data).toString(),
    );
    const { digest } = (await stack.json("pending")).find(({ id }) => id === "held");
    const vote = { ...JSON.parse(genuine.payload), id: "held", digest };
    for (const forged of [vote, { ...genuine, payload: JSON.stringify(vote) }, genuine, null]) {
      await workflow.getHandle("approval/first/held").signal("vote", forged);
    }
  });
  await expect
    .poll(async () => (await stack.eventTypes("held")).filter((type) => type === "vote_refused"), PATIENTLY)
    .toHaveLength(4);
  expect((await first.request("status", { id: "held" })).state).toBe("pending");
  expect(existsSync(stack.path("src"))).toBe(true);
});

test("where two agents choose one id, a person must say whose", async () => {
  await second.propose({ id: "held", action: shell("rm -rf other") });
  expect(await stack.cli("approve", "held")).toMatchObject({ code: 1, stderr: expect.stringContaining("--agent") });
  expect((await stack.cli("reject", "held", "--agent", "second")).code).toBe(0);
  expect((await first.request("status", { id: "held" })).state).toBe("pending");
});

test("a revoked agent is disconnected, and its old credentials stay dead when the name is used again", async () => {
  const doomed = await stack.connect(await stack.json("agents", "add", "doomed"));
  const oldCreds = join(stack.root, "old.creds");
  copyFileSync(doomed.credentials.creds, oldCreds);
  expect((await stack.json("agents", "add", "doomed")).error.code).toBe("conflict");
  const transport = await natsTransport({ ...doomed.credentials, creds: oldCreds });
  onTestFinished(() => transport.close());
  expect((await stack.cli("agents", "revoke", "doomed")).code).toBe(0);
  await doomed.connection.closed();
  await expect(transport.request("status", { id: "any" }, { timeoutMs: 30_000 })).rejects.toThrow(
    /NATS refuses the credentials of doomed .* revoked/,
  );

  const reborn = await stack.addAgent("doomed");
  expect((await reborn.propose({ action: shell("ls") })).verdict).toBe("allow");
  await expect(RawAgent.connect({ ...doomed.credentials, creds: oldCreds })).rejects.toThrow(/Authorization/i);
  expect((await stack.http(doomed.credentials.token, "POST", "/v1/proposals", { action: shell("ls") })).status).toBe(
    401,
  );
});

test("a secret in an action is in no file that Holdpoint keeps", async () => {
  const secret = `ghp_${"a1B2c3".repeat(6)}`;
  await first.run("secret", `curl -H 'Authorization: Bearer ${secret}' https://example.com`, {
    reason: `use ${secret}`,
  });
  await first.reaches("secret", "pending");
  const detail = await stack.http(stack.token("approver"), "GET", "/v1/requests/secret");
  expect(detail.body.action.command).toContain(secret);
  await stack.cli("reject", "secret", "--note", `${secret} leaked`);

  const recorded = JSON.stringify(await stack.events("secret"));
  expect(recorded).toContain("https://example.com");
  expect(recorded).not.toContain(secret);
  const files = readdirSync(stack.stateDir, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && !entry.parentPath.includes("clickhouse"))
    .map((entry) => join(entry.parentPath, entry.name));
  expect(files.some((file) => file.endsWith("temporal.db"))).toBe(true);
  expect(files.filter((file) => existsSync(file) && readFileSync(file).includes(secret))).toEqual([]);
  expect(statSync(stack.stateDir).mode & 0o077).toBe(0);
});

test.each([
  ["allowed", "touch $TOKEN"],
  ["pending", "curl -X POST https://example.com/bot$TOKEN/send"],
  ["blocked", "sudo touch /etc/$TOKEN"],
])("a secret that only its variable's name gives away is not recorded: %s", async (state, command) => {
  const id = `named-${state}`;
  expect((await first.propose({ id, action: shell(`TOKEN=hunter2xyz; ${command}`) })).state).toBe(state);
  const { effects, ...status } = await first.request("status", { id });
  expect(effects.map(({ target }) => target).join()).toContain("[REDACTED]");
  const requests = await stack.json("pending");
  expect(JSON.stringify([effects, status, requests, await stack.events(id)])).not.toContain("hunter2");
});

test("all of that is in a chain that verifies", async () => {
  expect((await stack.cli("audit", "verify")).code).toBe(0);
});
