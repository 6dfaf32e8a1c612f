import { once } from "node:events";
import { createServer } from "node:http";
import { describe, expect, it, onTestFinished } from "vitest";
import { CODE, LIMITS } from "../../../../test/support/sandbox.ts";
import { runHttp } from "./http.ts";
import { Secrets } from "./secrets.ts";

const run = { limits: LIMITS, signal: new AbortController().signal, secrets: [] };

describe("secrets", () => {
  const bindings = {
    cli: { from_env: "A", programs: ["gh"], variable: "GH_TOKEN", agents: ["coder"] },
    fetcher: { from_env: "B", programs: ["curl"], hosts: ["api.example.com"], variable: "KEY" },
    api: { from_env: "C", hosts: ["*.example.com"], header: "x-key" },
    unset: { from_env: "D", databases: ["shop"] },
  };
  const secrets = (agent = "coder") => new Secrets(bindings, { A: "a", B: "b", C: "c\n" }, agent);
  const given = (effects, agent?) =>
    secrets(agent).forCommand(effects.map((each) => ({ ...CODE[0], ...each }))).variables;

  it("go only to a command whose every program and host is bound", () => {
    expect(given([{ program: "cd" }, { program: "gh" }])).toEqual({ GH_TOKEN: "a" });
    expect(given([{ program: "gh" }, { program: "env" }])).toEqual({});
    expect(given([{ program: "gh" }], "other")).toEqual({});
    expect(given([{ program: "curl", network: true, host: "api.example.com" }])).toEqual({ KEY: "b" });
    expect(given([{ program: "curl", network: true }])).toEqual({});
    expect(given([])).toEqual({});
  });

  it("go only to their hosts, and only encrypted", () => {
    const urls = [
      "https://api.example.com",
      "http://api.example.com",
      "https://notexample.com",
      "https://a.example.com:8443",
    ];
    expect(urls.map((url) => secrets().forUrl(new URL(url)))).toEqual([{ "x-key": "c" }, {}, {}, {}]);
  });

  it("fail by name when they have no value", () => {
    expect(() => secrets().forDatabase("shop")).toThrow("The secret unset has no value");
  });
});

describe("HTTP", () => {
  async function serve(handler) {
    const server = createServer(handler).listen(0, "127.0.0.1");
    await once(server, "listening");
    onTestFinished(() => void server.close().closeAllConnections());
    return `http://127.0.0.1:${server.address().port}/`;
  }
  const request = (action, more = {}) =>
    runHttp(
      { kind: "http", method: "GET", ...action },
      { ...run, credentials: () => ({}), objectTo: async () => undefined, ...more },
    );

  it("judges each redirect, and carries no credential to another origin", async () => {
    const second = await serve(({ method, headers }, reply) =>
      reply.end(`${method} ${headers.authorization} ${headers["x-key"]}`),
    );
    const url = await serve((_request, reply) => reply.writeHead(303, { location: second }).end());
    const action = { url, method: "POST", body: "x", headers: { authorization: "mine" } };
    const credentials = ({ href }) => (href === url ? { "x-key": "bound" } : {});
    expect((await request(action, { credentials })).result.stdout).toBe("GET undefined undefined");
    expect((await request(action, { objectTo: async (next) => `Not ${next.url}` })).result).toMatchObject({
      exitCode: 1,
      stdout: "",
      notes: [`The redirect was not followed. Not ${second}`],
    });
  });

  it("ends at the time and size limits", async () => {
    const silent = await serve(() => {});
    const large = await serve((_request, reply) => reply.end(Buffer.alloc(2 ** 20)));
    expect((await request({ url: silent }, { limits: { ...LIMITS, seconds: 0.1 } })).limit).toBe("time");
    expect((await request({ url: large }, { limits: { ...LIMITS, outputBytes: 1000 } })).limit).toBe("output");
    await expect(request({ url: "data:,x" })).rejects.toThrow("http or https");
  });
});
