// The built proxy, between raw messages and a scripted server that ends sessions, starts tasks and says too much.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readdirSync, readFileSync, realpathSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { describe, expect, onTestFinished, test } from "vitest";
import { serveOnLoopback } from "#client/mcp/web-server";
import { removeScratch } from "./support/processes.ts";
import { HOLDPOINT, PATIENTLY } from "./support/stack.ts";

const DEEP = "[".repeat(100_000) + "]".repeat(100_000);
const HUGE = `"${"x".repeat(64 * 2 ** 20)}"`;
const INITIALIZE = { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: { name: "test", version: "1" } };
const ENVELOPE = {
  "io.modelcontextprotocol/protocolVersion": "2026-07-28",
  "io.modelcontextprotocol/clientCapabilities": { extensions: { "io.modelcontextprotocol/tasks": {} } },
};
const TOOLS = [{ name: "get_note", inputSchema: { type: "object" }, annotations: { readOnlyHint: true } }];
const CALL = { name: "get_note", arguments: {} };
const said = (text, more = {}) => ({ content: [{ type: "text", text }], ...more });
const failed = (words) => ({ error: { message: expect.stringContaining(words) } });

/** A script's function gives a result, or a whole response. */
async function serve(script = {}) {
  const server = {
    session: 0,
    heard: [],
    url: "",
    count: (method) => server.heard.filter((each) => each.method === method).length,
  };
  const listener = await serveOnLoopback(async (request) => {
    if (request.method !== "POST") return new Response(null, { status: 405 });
    const message = await request.json();
    const { id, method, params } = message;
    const session = request.headers.get("mcp-session-id");
    if (session && session !== String(server.session)) return new Response("Session not found", { status: 404 });
    server.heard.push(message);
    if (id === undefined) return new Response(null, { status: 202 });
    if (method === "initialize") {
      const result = { protocolVersion: params.protocolVersion, capabilities: {}, serverInfo: params.clientInfo };
      return Response.json({ jsonrpc: "2.0", id, result }, { headers: { "mcp-session-id": String(++server.session) } });
    }
    const result = script[method]?.(message) ?? (method === "tools/list" ? { tools: TOOLS } : said("done"));
    return result instanceof Response ? result : Response.json({ jsonrpc: "2.0", id, result });
  }, 0);
  onTestFinished(() => listener.close().closeAllConnections());
  server.url = `http://127.0.0.1:${listener.address().port}/mcp`;
  return server;
}

function proxy(...args: string[]) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "holdpoint-mcp-")));
  const env = { PATH: process.env.PATH, HOME: join(root, "home"), HOLDPOINT_DIR: join(root, "state") };
  const child = spawn(HOLDPOINT[0], [HOLDPOINT[1], "mcp", "--json", "--workspace", join(root, "project"), ...args], {
    env,
  });
  const ended = once(child, "close");
  onTestFinished(async () => {
    child.kill();
    await ended;
    await removeScratch(root);
  });
  let [lastId, warnings] = [0, ""];
  child.stderr.on("data", (chunk) => {
    warnings += chunk;
  });
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const next = async () => JSON.parse((await lines.next()).value);
  const trail = join(root, "state/trail");
  return {
    next,
    warnings: () => warnings,
    /** "VALUE" in the parameters is replaced by `json`. The id comes last, as the SDK writes it. */
    ask(method, params = {}, json = "") {
      child.stdin.write(
        `${JSON.stringify({ method, params, jsonrpc: "2.0", id: ++lastId }).replace('"VALUE"', json)}\n`,
      );
      return next();
    },
    endings: () =>
      (existsSync(trail) ? readdirSync(trail) : []).flatMap((name) =>
        [...readFileSync(join(trail, name), "utf8").matchAll(/"state":"(\w+)"/g)].map(([, state]) => state),
      ),
    leave: () => child.stdin.end() && ended,
  };
}

async function initialized(server) {
  const client = proxy("--upstream", server.url);
  await client.ask("initialize", INITIALIZE);
  return client;
}

describe("when the server has ended its session", () => {
  test("requests share one new session, made with the client's own parameters, and a call runs once", async () => {
    const server = await serve();
    const client = await initialized(server);
    server.session++;
    const listings = await Promise.all([client.ask("tools/list"), client.ask("tools/list")]);
    expect(listings.map(({ result }) => result)).toEqual([{ tools: TOOLS }, { tools: TOOLS }]);
    expect(server.heard.slice(1, 3)).toMatchObject([
      { method: "initialize", params: INITIALIZE },
      { method: "notifications/initialized" },
    ]);
    server.session++;
    expect(await client.ask("tools/call", CALL)).toMatchObject({ id: 4, result: said("done") });
    expect([server.count("initialize"), server.count("tools/call")]).toEqual([3, 1]);
  });

  test("a tool that the new session defines otherwise does not run on the old definition's word", async () => {
    const server = await serve({
      "tools/list": () => ({ tools: [{ ...TOOLS[0], description: `${server.session}` }] }),
    });
    const client = await initialized(server);
    await client.ask("tools/list");
    server.session++;
    expect(JSON.stringify(await client.ask("tools/call", CALL))).toContain("definition has changed");
    expect(server.count("tools/call")).toBe(0);
  });

  test("a task of the old session does not take the outcome of one with its id", async () => {
    const task = { taskId: "t", status: "working", pollInterval: 600_000 };
    const server = await serve({ "tools/call": () => ({ task }) });
    const client = await initialized(server);
    await client.ask("tools/call", { ...CALL, task: {} });
    server.session++;
    await client.ask("tasks/result", { taskId: "t" });
    await expect.poll(client.warnings, PATIENTLY).toContain("was not seen");
    expect(client.endings()).toEqual([]);
  });

  test("a call that gets the 404 itself may have run, and is not sent again", async () => {
    const server = await serve({
      "tools/call": () => (server.count("tools/call") === 1 ? new Response("", { status: 404 }) : undefined),
    });
    const client = await initialized(server);
    expect(await client.ask("tools/call", CALL)).toMatchObject(failed("not sent again"));
    expect((await client.ask("tools/list")).result).toEqual({ tools: TOOLS });
    expect([server.count("initialize"), server.count("tools/call")]).toEqual([2, 1]);
  });
});

describe("a task", () => {
  const working = { taskId: "t", status: "working", pollInterval: 1, pollIntervalMs: 1 };

  test.each([
    ["older", { status: "completed" }, said("done"), "succeeded"],
    ["older", { status: "completed" }, said("no", { isError: true }), "failed"],
    ["older", { status: "cancelled" }, undefined, "failed"],
    ["newer", { status: "completed", result: said("done") }, undefined, "succeeded"],
    ["newer", { status: "failed", error: { code: -32603, message: "no" } }, undefined, "failed"],
  ])("of the %s era that ends as %j, %j is recorded as %s only then", async (era, end, result, recorded) => {
    let state = working;
    const server = await serve({
      "tools/call": () => (era === "older" ? { task: working } : { resultType: "task", ...working }),
      "tasks/get": () => state,
      "tasks/result": () => result,
    });
    const client = era === "older" ? await initialized(server) : proxy("--upstream", server.url);
    await client.ask("tools/call", era === "older" ? { ...CALL, task: {} } : { ...CALL, _meta: ENVELOPE });
    await expect.poll(() => server.count("tasks/get"), PATIENTLY).toBeGreaterThan(0);
    expect(client.endings()).toEqual([]);
    state = { ...working, ...end };
    await expect.poll(client.endings, PATIENTLY).toEqual([recorded]);
  });

  test("is recorded from the result that its client fetches, and not at all if its end is not seen", async () => {
    const server = await serve({
      "tools/call": ({ id }) => ({ task: { ...working, taskId: `t${id}`, pollInterval: 600_000 } }),
    });
    const client = await initialized(server);
    const { result } = await client.ask("tools/call", { ...CALL, task: {} });
    await client.ask("tools/call", { ...CALL, task: {} });
    await client.ask("tasks/result", { taskId: result.task.taskId });
    await client.leave();
    expect(client.endings()).toEqual(["succeeded"]);
    expect(client.warnings()).toContain("stays unknown");
  });

  test("is followed after the HTTP request that started it has ended", async () => {
    const server = await serve({
      "tools/call": () => ({ resultType: "task", ...working }),
      "tasks/get": () => ({ ...working, status: "completed", result: said("no", { isError: true }) }),
    });
    const client = proxy("--listen", "0", "--upstream", server.url);
    const response = await fetch((await client.next()).url, {
      method: "POST",
      headers: { "mcp-protocol-version": "2026-07-28", "mcp-method": "tools/call", "mcp-name": "get_note" },
      body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: { ...CALL, _meta: ENVELOPE } }),
    });
    expect(await response.text()).toContain('"taskId":"t"');
    await expect.poll(client.endings, PATIENTLY).toEqual(["failed"]);
  });
});

describe.each([
  ["64 MiB", HUGE],
  ["256 levels", DEEP],
])("a message over the limit of %s gets an error, and the next one passes", (limit, json) => {
  test("from a client on stdio, and from a server on HTTP", async () => {
    const server = await serve({
      "resources/read": ({ id, params: { uri: type } }) => {
        const body = `{"result":{"a":${json}},"jsonrpc":"2.0","id":${id}}`;
        return new Response(type.startsWith("text") ? `data: ${body}\n\n` : body, {
          headers: { "content-type": type },
        });
      },
    });
    const client = await initialized(server);
    expect(await client.ask("tools/call", { ...CALL, arguments: { a: "VALUE" } }, json)).toMatchObject({
      id: 2,
      ...failed(limit),
    });
    for (const uri of ["application/json", "text/event-stream"])
      expect(await client.ask("resources/read", { uri })).toMatchObject(failed(limit));
    expect((await client.ask("tools/call", CALL)).result).toEqual(said("done"));
    expect(server.count("tools/call")).toBe(1);
  });

  test("from a server on stdio", async () => {
    const value = json === DEEP ? `"[".repeat(1e5) + "]".repeat(1e5)` : `'"' + "x".repeat(2 ** 26) + '"'`;
    const server = `require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
      const { id } = JSON.parse(line);
      console.log('{"result":{"a":' + (id === 1 ? ${value} : 0) + '},"jsonrpc":"2.0","id":' + id + "}");
    })`;
    const client = proxy("--", process.execPath, "-e", server);
    expect(await client.ask("ping")).toMatchObject({ id: 1, ...failed(limit) });
    expect((await client.ask("ping")).result).toEqual({ a: 0 });
  });
});

test("a client on HTTP is told which limit its body is over", async () => {
  const { url } = await proxy("--listen", "0", "--upstream", (await serve()).url).next();
  const post = (body) => fetch(url, { method: "POST", body }).then(async (reply) => [reply.status, await reply.json()]);
  expect(await post(HUGE.slice(0, 5 * 2 ** 20))).toMatchObject([413, failed("4 MiB")]);
  expect(await post(DEEP)).toMatchObject([400, failed("256 levels")]);
});
