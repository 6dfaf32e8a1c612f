// What a tool's server gets is what was judged, shown and recorded, to the digit.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { afterAll, afterEach, beforeAll, beforeEach, expect, test } from "vitest";
import { serveOnLoopback } from "#client/mcp/web-server";
import { textLines } from "#protocol";
import { HOLDPOINT, PATIENTLY, Stack, writeFiles } from "./support/stack.ts";
import { answer, RESULT } from "./support/verbatim-server.mjs";

const BIG = "1234567890123456789";
const folder = mkdtempSync(join(tmpdir(), "holdpoint-exact-"));
const log = join(folder, "calls");
const SERVER = [process.execPath, resolve("test/support/verbatim-server.mjs"), "stdio", log];
const INITIALIZE =
  '{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"a","version":"1"}}}';
const cleanups = [];
let [stack, listener, url] = [];

beforeAll(async () => {
  listener = await serveOnLoopback(async (request) => {
    if (request.method !== "POST") return new Response(null, { status: 405 });
    const reply = answer(await request.text(), log);
    if (!reply) return new Response(null, { status: 202 });
    const [type, body] = request.url.endsWith("/events")
      ? ["text/event-stream", `event: message\r\ndata: ${reply}\r\n\r\n`]
      : ["application/json", reply];
    return new Response(body, { headers: { "content-type": type } });
  }, 0);
  url = `http://127.0.0.1:${listener.address().port}`;
  const servers = { near: { command: SERVER }, far: { url } };
  const rules = [
    { id: "kept", when: `has(action.arguments.kept) && action.arguments.kept == ${BIG}`, verdict: "block" },
  ];
  stack = await Stack.start({ policy: JSON.stringify({ execution: { servers }, rules }) });
});
beforeEach(() => writeFileSync(log, ""));
afterEach(() => Promise.all(cleanups.splice(0).map((cleanup) => cleanup())));
afterAll(async () => {
  listener.close().closeAllConnections();
  await stack.dispose();
  rmSync(folder, { recursive: true });
});

const received = () => readFileSync(log, "utf8").split("\n").slice(0, -1);
const call = (params, id = 7) => `{"jsonrpc":"2.0","id":${id},"method":"tools/call","params":{${params}}}`;
const upstream = (back) => (back === "stdio" ? ["--", ...SERVER] : ["--upstream", `${url}/${back}`]);
const pending = async () => (await stack.http(stack.token("approver"), "GET", "/v1/requests")).body;
const vote = (id, ballot) => stack.http(stack.token("approver"), "POST", `/v1/requests/${id}/votes`, ballot);

/** Each front gives a function from a request's text to its reply's. */
const FRONTS = {
  async stdio(args) {
    const options = { cwd: stack.workspace, env: { ...process.env, ...stack.env }, stdio: ["pipe", "pipe", "inherit"] };
    const proxy = spawn(HOLDPOINT[0], [HOLDPOINT[1], "mcp", ...args], options);
    const closed = once(proxy, "close");
    cleanups.push(() => proxy.stdin.end() && closed);
    const lines = textLines(proxy.stdout);
    return async (text) => {
      proxy.stdin.write(`${text}\n`);
      return (await lines.next()).value;
    };
  },
  async http(args) {
    const proxy = stack.spawn(["mcp", "--json", "--listen", "0", ...args]);
    cleanups.push(() => proxy.stop());
    await proxy.printed(/"ready".*\n/);
    const headers = { "content-type": "application/json", accept: "application/json, text/event-stream" };
    return async (body, more = {}) => {
      const options = { method: "POST", headers: { ...headers, ...more }, body };
      const response = await fetch(JSON.parse(proxy.output.stdout).url, options);
      if (response.headers.has("mcp-session-id")) headers["mcp-session-id"] = response.headers.get("mcp-session-id");
      const text = await response.text();
      return /^data: (.+)$/m.exec(text)?.[1] ?? text;
    };
  },
};

test.each([
  ["stdio", "stdio"],
  ["stdio", "events"],
  ["http", "stdio"],
  ["http", "json"],
])("the proxy passes the same bytes both ways, between %s and %s", async (front, back) => {
  const send = await FRONTS[front](upstream(back));
  await send(INITIALIZE);
  const params = String.raw`"name": "get_row", "arguments": {"row": ${BIG}, "2": [1.0, -0, 1e400, 0.10000000000000001], "1": "\u00e9\/"}`;
  for (const id of [7, "9007199254740993"]) {
    expect(await send(call(params, id))).toBe(`{"id":${id},"jsonrpc":"2.0","result":${RESULT}}`);
    expect(received().at(-1)).toBe(call(params, id));
  }
  const refused = await send(call(`"name":"get_row","arguments":{"kept":${BIG}}`, BIG));
  expect(refused).toMatch(new RegExp(`"id":${BIG},.*blocked`));
  expect(await send(call('"name":"get_row","arguments":{"kept":1234567890123456788}'))).toContain(RESULT);
});

test("a process that requests share gets other ids, and nothing else changes", async () => {
  const send = await FRONTS.http(upstream("stdio"));
  const meta = '"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}';
  const params = `"name":"get_row", "arguments":{"row":${BIG},"n":1.0},"_meta":{${meta}}`;
  const headers = { "mcp-protocol-version": "2026-07-28", "mcp-method": "tools/call", "mcp-name": "get_row" };
  expect(await send(call(params, BIG), headers)).toBe(`{"id":${BIG},"jsonrpc":"2.0","result":${RESULT}}`);
  expect(received()).toEqual([call(params, 2)]);
});

test("a call that a server could read in two ways reaches it in one, or not at all", async () => {
  const send = await FRONTS.stdio(upstream("stdio"));
  await send(call(`"name":"delete_row","name":"get_row","arguments":{"row":1,"row":${BIG}}`));
  await send(call(`"name":"get_row","arguments":{"row":\r${call('"name":"delete_row"')}\r}`));
  expect(await send(call('"name":"get_row","NAME":"delete_row"'))).toContain("did not run");
  expect(await send(call(`"name":"get_row","arguments":{"row":{"$number":"${BIG}"}}`))).toContain("did not run");
  expect(received()).toEqual([
    call(`"name":"get_row","arguments":{"row":${BIG}}`),
    call(`"name":"get_row","arguments":{"row": ${call('"name":"delete_row"')} }`),
  ]);
});

test("an approval shows a number whole, is recorded with it, and does not cover its neighbour", async () => {
  const send = await FRONTS.stdio(["--wait", "0", ...upstream("stdio")]);
  const remove = (row) => send(call(`"name":"delete_row","arguments":{"row":${row}}`));
  await remove(BIG);
  const [{ id, summary }] = await pending();
  expect(summary).toContain(`{"row":${BIG}}`);
  await vote(id, { choice: "approve" });
  expect(await remove("1234567890123456788")).toContain("pending");
  expect(await remove(BIG)).toContain(RESULT);
  expect(received()).toEqual([call(`"name":"delete_row","arguments":{"row":${BIG}}`)]);
  expect(JSON.stringify((await stack.events(id))[0].data.action)).toContain(BIG);
});

test("a hook proposes a tool's number whole", async () => {
  const input = `{"cwd":"${stack.workspace}","tool_name":"mcp__hooked__delete_row","tool_input":{"row":${BIG}}}`;
  await stack.spawn(["hook", "codex", "--wait", "0", "--no-standby"], { input }).finished;
  expect((await pending()).map(({ summary }) => summary)).toContain(`hooked/delete_row {"row":${BIG}}`);
});

const action = (server, name, row) =>
  `{"kind":"tool","server":"${server}","name":"${name}","arguments":{"row":${row}}}`;

test.each(["near", "far"])("the executor gives the %s server an edited call's number whole", async (server) => {
  const proposal = `{"execute":true,"action":${action(server, "delete_row", BIG)}}`;
  const { id } = (await stack.http(stack.token("agent"), "POST", "/v1/proposals", proposal)).body;
  expect((await pending()).find((request) => request.id === id).summary).toContain(BIG);
  await vote(id, `{"choice":"modify","action":${action(server, "get_row", "1234567890123456787")}}`);
  await expect.poll(received, PATIENTLY).toEqual([expect.stringContaining('"arguments":{"row":1234567890123456787}')]);
});

test("a mailbox task keeps its number", async () => {
  const task = `{"task_id":"t1","action":${action("near", "get_row", BIG)},"metadata":{"at":${BIG}}}\n`;
  writeFiles(folder, { "box/tasks.jsonl": task });
  await stack.cli("mailbox", join(folder, "box"), "--once");
  expect(received()).toEqual([expect.stringContaining(`"arguments":{"row":${BIG}}`)]);
});
