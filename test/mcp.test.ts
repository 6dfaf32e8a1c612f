import { existsSync, readFileSync } from "node:fs";
import type { Server } from "node:http";
import { join, resolve } from "node:path";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { createMcpHandler } from "@modelcontextprotocol/server";
import { afterAll, afterEach, beforeAll, describe, expect, test, vi } from "vitest";
import { serveOnLoopback } from "#client/mcp/web-server";
import { notesServer } from "./support/mcp-server.mjs";
import { launch } from "./support/processes.ts";
import { HOLDPOINT, PATIENTLY, Stack } from "./support/stack.ts";

const SERVER = [process.execPath, resolve("test/support/mcp-server.mjs"), "stdio"];
const cleanups = [];
let stack: Stack;
let [calls, upstream] = ["", ""];
let listener: Server;

beforeAll(async () => {
  stack = await Stack.start();
  calls = join(stack.root, "calls");
  vi.stubEnv("CALLS", calls);
  listener = await serveOnLoopback(createMcpHandler(notesServer).fetch, 0);
  upstream = `http://127.0.0.1:${listener.address().port}/mcp`;
});
afterEach(async () => {
  for (const cleanup of cleanups.splice(0)) await cleanup();
});
afterAll(async () => {
  listener.close().closeAllConnections();
  await stack.dispose();
});

const noted = (line) =>
  existsSync(calls)
    ? readFileSync(calls, "utf8")
        .split("\n")
        .filter((each) => each === line).length
    : 0;
const pending = async () => (await stack.http(stack.token("approver"), "GET", "/v1/requests")).body;
async function approve() {
  await expect.poll(pending, PATIENTLY).toHaveLength(1);
  const path = `/v1/requests/${(await pending())[0].id}/votes`;
  expect((await stack.http(stack.token("approver"), "POST", path, { choice: "approve" })).status).toBe(200);
}

async function connect(transport, era = "older") {
  const options = {
    capabilities: { elicitation: { form: {} } },
    versionNegotiation: { mode: era === "newer" ? { pin: "2026-07-28" } : "legacy" },
  };
  const client = new Client({ name: "test", version: "1" }, options);
  client.setRequestHandler("elicitation/create", () => ({ action: "accept", content: { yes: true } }));
  cleanups.unshift(() => client.close());
  await client.connect(transport);
  return client;
}
const stdio = ([command, ...args], env = {}) =>
  new StdioClientTransport({ command, args, cwd: stack.workspace, env: { ...stack.env, CALLS: calls, ...env } });
async function listening(args) {
  const proxy = stack.spawn(["mcp", "--json", "--listen", "0", ...args], { env: { CALLS: calls } });
  cleanups.unshift(() => proxy.stop());
  await proxy.printed(/"ready".*\n/);
  return new URL(JSON.parse(proxy.output.stdout).url);
}
const use = (client, name, note, options) => client.callTool({ name, arguments: { name: note } }, options);
const refusal = (pattern) => ({ isError: true, content: [{ type: "text", text: expect.stringMatching(pattern) }] });

describe.each(["older", "newer"])("in the %s era", (era) => {
  test.each([
    ["stdio", "stdio"],
    ["stdio", "http"],
    ["http", "stdio"],
    ["http", "http"],
  ])("a client on %s reaches a server on %s", async (front, back) => {
    const args = [
      "--name",
      `${era}-${front}-${back}`,
      "--wait",
      "0.2",
      ...(back === "stdio" ? ["--", ...SERVER] : ["--upstream", upstream]),
    ];
    const direct = await connect(new StreamableHTTPClientTransport(new URL(upstream)), era);
    const client = await connect(
      front === "stdio"
        ? stdio([...HOLDPOINT, "mcp", ...args])
        : new StreamableHTTPClientTransport(await listening(args)),
      era,
    );
    expect(await client.listTools()).toEqual(await direct.listTools());
    expect(await use(client, "get_note", " é")).toEqual(await use(direct, "get_note", " é"));

    const progress = [];
    await use(client, "get_note", "b", { onprogress: ({ message }) => progress.push(message) });
    expect(progress).toEqual(["b"]);

    // A server of the older era with no sessions can neither be cancelled nor ask the client.
    const isTwoWay = era === "newer" || back === "stdio";
    const name = `${isTwoWay ? "precious" : "plain"} ${args[1]}`;
    expect(await use(client, "delete_note", name)).toMatchObject(refusal(/pending.*Try the same action again/));
    expect(noted(`deleted ${name}`)).toBe(0);
    await approve();
    await expect
      .poll(() => use(client, "delete_note", name), PATIENTLY)
      .toMatchObject({ content: [{ text: "deleted" }] });
    expect(await use(client, "delete_note", name)).toMatchObject(refusal(/pending/));
    expect(noted(`deleted ${name}`)).toBe(1);
    await expect.poll(pending, PATIENTLY).toHaveLength(1);
    await stack.http(stack.token("agent"), "POST", `/v1/proposals/${(await pending())[0].id}/cancel`, {});

    if (!isTwoWay) return;
    const [before, abort] = [noted("slow started"), new AbortController()];
    const slow = use(client, "get_note", "slow", { signal: abort.signal }).catch(() => "aborted");
    await expect.poll(() => noted("slow started"), PATIENTLY).toBe(before + 1);
    abort.abort();
    expect(await slow).toBe("aborted");
    await expect.poll(() => noted("slow cancelled"), PATIENTLY).toBe(before + 1);
  });
});

test("a call waits for its approval, and one that its client abandons is withdrawn", async () => {
  const client = await connect(stdio([...HOLDPOINT, "mcp", "--", ...SERVER]));
  const abort = new AbortController();
  const abandoned = use(client, "delete_note", "abandoned", { signal: abort.signal }).catch(() => "aborted");
  await expect.poll(pending, PATIENTLY).toHaveLength(1);
  abort.abort();
  await abandoned;
  await expect.poll(pending, PATIENTLY).toEqual([]);

  const waiting = use(client, "delete_note", "awaited");
  await approve();
  expect(await waiting).toMatchObject({ content: [{ text: "deleted" }] });
  expect([noted("deleted abandoned"), noted("deleted awaited")]).toEqual([0, 1]);
});

test("clients of the newer era share a server process without hearing one another", async () => {
  const url = await listening(["--name", "shared", "--", ...SERVER]);
  const clients = await Promise.all([0, 1].map(() => connect(new StreamableHTTPClientTransport(url), "newer")));
  const heard = [[], []];
  const replies = await Promise.all(
    clients.map((client, n) =>
      use(client, "get_note", `for ${n}`, { onprogress: ({ message }) => heard[n].push(message) }),
    ),
  );
  expect(replies.map(({ content }) => content[0].text)).toEqual(["note for 0", "note for 1"]);
  expect(heard).toEqual([["for 0"], ["for 1"]]);

  const changed = new Promise((resolve) =>
    clients[0].setNotificationHandler("notifications/tools/list_changed", resolve),
  );
  await clients[0].listen({ toolsListChanged: true });
  await use(clients[1], "get_note", "change");
  await changed;

  const fromWebPage = await fetch(url, { method: "POST", headers: { origin: "https://example.com" }, body: "{}" });
  expect(fromWebPage.status).toBe(403);
});

test("a tool whose definition changes asks again, once", async () => {
  const client = await connect(stdio([...HOLDPOINT, "mcp", "--name", "changing", "--wait", "0.2", "--", ...SERVER]));
  expect((await use(client, "get_note", "change")).isError).toBeUndefined();
  expect(await use(client, "get_note", "a")).toMatchObject(refusal(/definition has changed/));
  await approve();
  await expect.poll(async () => (await use(client, "get_note", "a")).isError, PATIENTLY).toBeUndefined();
  expect((await use(client, "get_note", "b")).isError).toBeUndefined();
});

test("with no server, a definition that changed between runs is refused until a person accepts it", async () => {
  const proxy = [...HOLDPOINT, "mcp", "--local", "--name", "local", "--", ...SERVER];
  await (await connect(stdio(proxy))).listTools();
  const client = await connect(stdio(proxy, { DESCRIPTION: "Another." }));
  expect(await use(client, "get_note", "a")).toMatchObject(refusal(/holdpoint allow/));
  expect((await stack.cli("allow")).stdout).toContain("get_note");
  expect((await use(client, "get_note", "a")).isError).toBeUndefined();
  await expect(use(client, "get_note", "crash")).rejects.toThrow("server has ended");
});

test("a server that cannot start is named, and with Holdpoint down no call passes", async () => {
  expect(await launch([...HOLDPOINT, "mcp", "--", "no-such-server"], { env: stack.env }).finished).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("no-such-server"),
  });
  const client = await connect(stdio([...HOLDPOINT, "mcp", "--", ...SERVER]));
  await stack.kill();
  expect(await use(client, "get_note", "a")).toMatchObject(refusal(/not running/));
});
