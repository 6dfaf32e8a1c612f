import { existsSync } from "node:fs";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { afterAll, beforeAll, expect, test } from "vitest";
import { HOLDPOINT, Stack } from "../support/stack.ts";
import { toolPath } from "./tools.ts";

// Every tool of the everything server is harmless, but most have names that say nothing.
const POLICY = "rules: [{ id: demo, match: { kind: 'tool.*', target: 'mcp-server-everything/*' }, verdict: allow }]";
const clients = [];
let stack: Stack;

beforeAll(async () => {
  stack = await Stack.start({ policy: POLICY, files: { "a.txt": "one\n", "src/b.ts": "two\n" } });
});
afterAll(async () => {
  await Promise.all(clients.map((client) => client.close()));
  await stack.dispose();
});

async function connect([command, ...args]) {
  const options = { capabilities: { sampling: {}, elicitation: { form: {} } }, versionNegotiation: { mode: "auto" } };
  const client = new Client({ name: "test", version: "1" }, options);
  client.setRequestHandler("sampling/createMessage", () => ({
    model: "none",
    role: "assistant",
    content: { type: "text", text: "sampled" },
  }));
  client.setRequestHandler("elicitation/create", () => ({ action: "accept", content: { name: "elicited" } }));
  await client.connect(
    new StdioClientTransport({ command, args, env: stack.env, cwd: stack.workspace, stderr: "ignore" }),
  );
  clients.push(client);
  return client;
}

/** Asks the server both directly and through the proxy, and gives the answer if it is the same. */
async function sideBySide(server) {
  const [direct, proxied] = await Promise.all([connect(server), connect([...HOLDPOINT, "mcp", "--", ...server])]);
  const same = async (ask) => {
    const expected = await ask(direct);
    expect(await ask(proxied)).toEqual(expected);
    return JSON.stringify(expected);
  };
  return { proxied, same, call: (name, input = {}) => same((client) => client.callTool({ name, arguments: input })) };
}

test("the filesystem server", async () => {
  const { proxied, same, call } = await sideBySide([toolPath(".bin/mcp-server-filesystem"), stack.workspace]);
  expect(await same((client) => client.listTools())).toContain("readOnlyHint");
  expect(await call("read_text_file", { path: stack.path("a.txt") })).toContain("one");
  expect(await call("read_text_file", { path: stack.path("missing.txt") })).toContain('"isError":true');
  expect(await call("read_multiple_files", { paths: [stack.path("a.txt"), stack.path("src/b.ts")] })).toContain("two");
  expect(await call("write_file", { path: stack.path("c.txt"), content: "three" })).toContain("wrote");
  expect(
    await call("edit_file", { path: stack.path("a.txt"), edits: [{ oldText: "one", newText: "1" }], dryRun: true }),
  ).toContain("+1");
  expect(await call("create_directory", { path: stack.path(".claude") })).toContain("created");
  for (const tool of ["list_directory", "directory_tree"])
    expect(await call(tool, { path: stack.workspace })).toContain("a.txt");
  expect(await call("search_files", { path: stack.workspace, pattern: "**/*.ts" })).toContain("b.ts");
  expect(await call("list_allowed_directories")).toContain(stack.workspace);

  const path = stack.path(".claude/settings.json");
  expect(await proxied.callTool({ name: "write_file", arguments: { path, content: "{}" } })).toMatchObject({
    isError: true,
    content: [{ text: expect.stringContaining("guard.tamper") }],
  });
  expect(existsSync(path)).toBe(false);
});

test("the everything server", async () => {
  const { same, call } = await sideBySide([toolPath(".bin/mcp-server-everything")]);
  expect(await call("echo", { message: "é\n" })).toContain("é");
  for (const list of ["listTools", "listPrompts", "listResources", "listResourceTemplates"]) {
    expect(await same((client) => client[list]())).toContain('"name"');
  }
  expect(await same((client) => client.getPrompt({ name: "simple-prompt" }))).toContain("messages");
  expect(await call("get-sum", { a: 1, b: 2 })).toContain("3");
  expect(await call("get-tiny-image")).toContain("image/png");
  expect(await call("get-structured-content", { location: "Chicago" })).toContain("structuredContent");
  expect(await call("trigger-sampling-request", { prompt: "hi" })).toContain("sampled");
  expect(await call("trigger-elicitation-request")).toContain("elicited");
  const firstProgress = async (client) => {
    const steps = [];
    const input = { name: "trigger-long-running-operation", arguments: { duration: 0.9, steps: 3 } };
    await client.callTool(input, { onprogress: (step) => steps.push(step) });
    // The client drops a last step that arrives together with the result.
    return steps.slice(0, 2);
  };
  expect(await same(firstProgress)).toContain('"progress":2');
});
