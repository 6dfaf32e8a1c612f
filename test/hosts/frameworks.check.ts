import { existsSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, beforeEach, expect, test, vi } from "vitest";
import { connect, type Holdpoint } from "#client";
import { claudeAgentHooks, guardAiTools, guardOpenAiTools, langchainMiddleware } from "#client/adapters";
import { PATIENTLY, Stack, writeFiles } from "../support/stack.ts";
import { scriptedModel } from "./scripted-model.ts";
import { importTool } from "./tools.ts";

const COMMANDS = ["ls", "cat /etc/passwd", "rm -rf src"];
const { z } = await importTool("zod");
const schema = z.object({ command: z.string() });
let stack: Stack;
let client: Holdpoint;
let ran: string[];

const runShell = ({ command }) => `ran ${ran.push(command)}`;

beforeAll(async () => {
  stack = await Stack.start();
});
beforeEach(async ({ task }) => {
  ran = [];
  writeFiles(stack.workspace, { "src/a.ts": "a\n" });
  const defaults = { session: `test${task.id}`, context: { cwd: stack.workspace } };
  client = await connect({ httpUrl: stack.urls.httpUrl, token: stack.token("agent"), defaults });
});
afterAll(() => stack.dispose());

async function approving(run) {
  const endedUnasked = run.then(() => expect.fail("Nothing was held."));
  await Promise.race([endedUnasked, expect.poll(() => stack.json("pending"), PATIENTLY).toHaveLength(1)]);
  expect(ran).not.toContain("rm -rf src");
  await stack.cli("approve", (await stack.json("pending"))[0].id);
  return run;
}

/** `told` is what the model was given back. */
async function expectGuarded(told, testId) {
  expect(ran).toEqual(["ls", "rm -rf src"]);
  expect(JSON.stringify(told)).toMatch(/ran 1.*Holdpoint blocked this.*ran 2/);
  expect(await stack.sql(`SELECT type FROM events WHERE type = 'reported' AND session = 'test${testId}'`)).toHaveLength(
    2,
  );
}

test("the Vercel AI SDK", async ({ task }) => {
  const { generateText, stepCountIs, tool } = await importTool("ai");
  const { MockLanguageModelV3 } = await importTool("ai/test");
  const steps = COMMANDS.map((command, n) => [
    { type: "tool-call", toolCallId: `c${n}`, toolName: "shell", input: JSON.stringify({ command }) },
  ]);
  const model = new MockLanguageModelV3({
    doGenerate: async () => ({
      finishReason: { unified: steps.length > 0 ? "tool-calls" : "stop" },
      content: steps.shift() ?? [{ type: "text", text: "done" }],
      usage: { inputTokens: {}, outputTokens: {} },
      warnings: [],
    }),
  });
  const tools = guardAiTools(client, { shell: tool({ inputSchema: schema, execute: runShell }) });
  await approving(generateText({ model, tools, prompt: "go", stopWhen: stepCountIs(5) }));
  await expectGuarded(model.doGenerateCalls.at(-1).prompt, task.id);
});

test("OpenAI Agents", async ({ task }) => {
  const { Agent, Runner, tool } = await importTool("@openai/agents");
  const { assistantMessage, functionCall, ScriptedModel } = await importTool("@openai/agents-core/testing");
  const model = new ScriptedModel([
    ...COMMANDS.map((command, n) => [functionCall("shell", { command }, { callId: `c${n}` })]),
    [assistantMessage("done")],
  ]);
  const tools = guardOpenAiTools(client, [
    tool({ name: "shell", description: "", parameters: schema, execute: runShell }),
  ]);
  await approving(new Runner({ tracingDisabled: true }).run(new Agent({ name: "test", model, tools }), "go"));
  await expectGuarded(model.lastCall.request.input, task.id);
});

test("LangChain", async ({ task }) => {
  const { createAgent, FakeToolCallingModel, tool } = await importTool("langchain");
  const toolCalls = [...COMMANDS.map((command, n) => [{ name: "shell", args: { command }, id: `c${n}` }]), []];
  const tools = [tool(runShell, { name: "shell", schema })];
  const agent = createAgent({
    model: new FakeToolCallingModel({ toolCalls }),
    tools,
    middleware: [langchainMiddleware(client)],
  });
  const { messages } = await approving(agent.invoke({ messages: [{ role: "user", content: "go" }] }));
  await expectGuarded(
    messages.filter(({ type }) => type === "tool").map(({ content }) => content),
    task.id,
  );
});

test("the Claude Agent SDK", async () => {
  const { query } = await importTool("@anthropic-ai/claude-agent-sdk");
  const model = await scriptedModel(COMMANDS.map((command) => ({ name: "Bash", input: { command } })));
  const HOME = join(stack.root, "home");
  writeFiles(HOME, {});
  vi.stubEnv("HOME", HOME);
  const env = { PATH: process.env.PATH, HOME, ANTHROPIC_BASE_URL: model.url, ANTHROPIC_API_KEY: "unused" };
  const options = {
    cwd: stack.workspace,
    env,
    permissionMode: "default",
    allowedTools: ["Bash"],
    hooks: claudeAgentHooks(client),
  };
  const converse = async () => {
    for await (const _ of query({ prompt: "go", options }));
  };
  await approving(converse().finally(model.close));
  expect(model.told.slice(0, 2)).toEqual([
    expect.stringContaining("src"),
    expect.stringContaining("Holdpoint blocked this"),
  ]);
  expect(existsSync(stack.path("src"))).toBe(false);
});
