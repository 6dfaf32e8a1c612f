import { setTimeout as sleep } from "node:timers/promises";
import { jetstreamManager } from "@nats-io/jetstream";
import { afterAll, beforeAll, expect, test } from "vitest";
import {
  agentNewsQueue,
  connectNats,
  eventsQueue,
  messageTo,
  permitStatement,
  permitsQueue,
  proposalsBucket,
  provision,
  streamOf,
} from "#bus";
import { loadShare } from "../packages/cli/src/local/shares.ts";
import { addHttpAgent, addPerson, recorded } from "./support/approvers.ts";
import { asService } from "./support/as-service.ts";
import { descendantsOf } from "./support/processes.ts";
import { PATIENTLY, Stack } from "./support/stack.ts";

const policy = `
agents:
  spender: { limits: { rates: { max: 2, per: 1h } } }
approvals:
  routes: [{ id: brief, match: { agent: brief }, timeout: 4s }]
`;

let stack: Stack;
beforeAll(async () => {
  stack = await Stack.start({ policy });
});
afterAll(() => stack.dispose());

const stateOf = async (agent, id) => (await agent.status(id)).state;

/** NATS refuses every write to a stream meanwhile. */
async function whileRefusing(channel, limit, work) {
  const { natsCreds } = await loadShare(stack.stateDir, "setup");
  const connection = await connectNats({ HOLDPOINT_NATS_URL: stack.urls.natsUrl }, "setup", natsCreds);
  await (await jetstreamManager(connection)).streams.update(streamOf(channel), limit);
  try {
    return await work();
  } finally {
    await (await jetstreamManager(connection)).streams.update(streamOf(channel), { max_msg_size: -1 });
    await provision(connection, {});
    await connection.close();
  }
}

test.concurrent("while Temporal is down, a timely vote is counted, and only a request without one expires", async ({
  expect,
}) => {
  const [agent, ana] = [await addHttpAgent(stack, "brief"), await addPerson(stack, "ana")];
  process.kill(stack.serverPid("temporal"), "SIGSTOP");
  try {
    for (const id of ["answered", "ignored"]) await agent.propose(id, `kubectl delete pod ${id}`);
    void ana.approve("answered");
    await expect.poll(() => stateOf(agent, "ignored"), PATIENTLY).toBe("expired");
    await expect.poll(() => stateOf(agent, "answered"), PATIENTLY).toBe("approved");
  } finally {
    process.kill(stack.serverPid("temporal"), "SIGCONT");
  }
});

test.concurrent("a message that always fails ends its proposal, and raises one alert", async ({ expect }) => {
  const agent = await addHttpAgent(stack, "poisoned");
  await agent.propose("unlucky", "touch a");
  const report = { type: "report", agent: "poisoned", id: "unlucky", result: { inline: "damaged" }, outputHash: "" };
  await asService(stack, "policy", ({ bus }) => bus.send(messageTo(agentNewsQueue, report)));
  await expect.poll(() => stateOf(agent, "unlucky"), { ...PATIENTLY, timeout: 100_000 }).toBe("unknown");
  expect(await recorded(stack, "unlucky", "alert", 1)).toMatchObject([{ kind: "poison_message" }]);
  await asService(stack, "policy", async ({ bus }) => {
    const waiting = async () => (await bus.manager.streams.info(streamOf(agentNewsQueue))).state.messages;
    await expect.poll(waiting, PATIENTLY).toBe(0);
  });
});

test.concurrent("so does a run permit that the executor can never begin", async ({ expect }) => {
  const agent = await addHttpAgent(stack, "hopeless");
  await agent.propose("model", "touch a");
  await asService(stack, "policy", async ({ bus, keyring }) => {
    const records = await bus.store(proposalsBucket);
    const model = await records.get("model.hopeless");
    const ruling = { ...model.ruling, reasons: [{ rule: "standing_grant", message: "" }] };
    const execution = { pool: "default", task: "run", serial: 1 };
    const damaged = { id: "damaged", execute: true, ruling, execution, detail: { inline: "damaged" } };
    await records.put("damaged.hopeless", { ...model, ...damaged });
    const permit = { agent: "hopeless", id: "damaged", digest: model.digest, ...execution, expiresAt: "2999-01-01" };
    await bus.send(messageTo(permitsQueue, keyring.sign(permitStatement, permit)));
  });
  await expect.poll(() => stateOf(agent, "damaged"), { ...PATIENTLY, timeout: 100_000 }).toBe("failed");
  expect(await recorded(stack, "damaged", "alert", 1)).toMatchObject([{ kind: "poison_message" }]);
});

test("a proposal whose record is refused at first is charged once", async () => {
  const agent = await addHttpAgent(stack, "spender");
  const [first] = await whileRefusing(proposalsBucket, { max_msg_size: 1 }, async () => {
    const proposed = agent.propose("first", "touch a");
    expect(await Promise.race([proposed, sleep(1000, "unanswered")])).toBe("unanswered");
    return [proposed];
  });
  const verdicts = [await first, await agent.propose("second", "touch b"), await agent.propose("third", "touch c")];
  expect(verdicts.map(({ verdict }) => verdict)).toEqual(["allow", "allow", "block"]);
});

test.each([
  ["the audit backlog is full", "backlog", eventsQueue, { max_bytes: 1 }],
  ["its first writes fail", "writes", proposalsBucket, { max_msg_size: 1 }],
])("a stop ends a run although %s", async (_why, name, channel, limit) => {
  const agent = await addHttpAgent(stack, name);
  const isRunning = () =>
    descendantsOf(stack.process.child.pid).some(({ command }) => command.join(" ").trim() === "sleep 300");
  await agent.propose(name, "sleep 300", { execute: true });
  await expect.poll(isRunning, PATIENTLY).toBe(true);
  await whileRefusing(channel, limit, async () => {
    const { body } = await stack.http(stack.token("operator"), "POST", "/v1/stops", { agent: name });
    expect(body.error?.message ?? body.kind).toMatch(name === "backlog" ? "The stop is in force" : /^stop$/);
    await (name === "backlog" ? expect.poll(isRunning, PATIENTLY).toBe(false) : sleep(1000));
  });
  await expect.poll(isRunning, PATIENTLY).toBe(false);
  expect(await recorded(stack, name, "ended", 1)).toMatchObject([{ state: "cancelled" }]);
});
