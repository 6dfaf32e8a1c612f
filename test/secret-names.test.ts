// A credential stays out of the record wherever an agent puts it, and the agent can still follow its proposal.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { addHttpAgent, withTemporal } from "./support/approvers.ts";
import { PATIENTLY, Stack } from "./support/stack.ts";

const SECRET = "Zq81Lm0Zq81Lm0Zq81Lm0Zq81Lm0Zq81Lm0x";
const TOKEN = `ghp_${SECRET}`;

let stack: Stack;
beforeAll(async () => {
  stack = await Stack.start();
});
afterAll(() => stack.dispose());

test("a token as a key, a header's name, a session or an id is in neither ClickHouse, Temporal nor the logs", async () => {
  const agent = await addHttpAgent(stack, "careless");
  const propose = (id, action) => agent.propose(id, "", { action, session: `run-${TOKEN}` });
  const tool = {
    kind: "tool",
    server: "crm",
    name: "delete_all",
    arguments: { [TOKEN]: 1, [`${TOKEN}2`]: { [TOKEN]: 2 } },
  };
  await propose("keys", tool);
  await propose("header", { kind: "http", method: "GET", url: "http://127.0.0.1/", headers: { [TOKEN]: "1" } });
  const { id, state } = await propose(TOKEN, { kind: "shell", command: "git reset --hard" });
  expect([id, state]).toEqual([expect.stringMatching(/^redacted-/), "pending"]);
  await expect
    .poll(() => withTemporal(stack, (client) => workflowIds(client)).then((ids) => ids.length), PATIENTLY)
    .toBe(2);
  expect([(await agent.status(TOKEN)).id, (await agent.status(id)).id]).toEqual([id, id]);
  await agent.cancel(`unknown-${TOKEN}`);
  expect((await agent.cancel(TOKEN)).state).toBe("cancelled");

  await expect.poll(() => stack.eventTypes(id), PATIENTLY).toContain("ended");
  expect(Object.keys((await stack.events("keys"))[0].data.action.arguments)).toEqual(["[REDACTED]", "[REDACTED] (2)"]);
  const kept = [await stack.sql("SELECT * FROM events"), await withTemporal(stack, workflowIds), stack.process.output];
  expect(JSON.stringify(kept)).not.toContain(SECRET);
});

async function workflowIds(client) {
  const ids = [];
  for await (const { workflowId } of client.workflow.list()) ids.push(workflowId);
  return ids;
}

test("nor in a hook's trail", async () => {
  const state = join(stack.root, "local");
  const call = { cwd: stack.workspace, session_id: TOKEN, tool_name: "mcp__crm__get_a", tool_input: { [TOKEN]: 1 } };
  await stack.spawn(["hook", "claude-code", "--local", "--state", state], { input: JSON.stringify(call) }).finished;
  const trail = readFileSync(join(state, "trail", readdirSync(join(state, "trail"))[0]), "utf8");
  expect(trail).toContain('"session":"redacted-');
  expect(trail).not.toContain(SECRET);
});
