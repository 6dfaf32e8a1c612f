import { statSync } from "node:fs";
import type { AddressInfo } from "node:net";
import { homedir, tmpdir } from "node:os";
import { basename, isAbsolute, join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { findWorkspace } from "#facts";
import { type Context, HoldpointError, messageOf } from "#protocol";
import { workspaceRefusal } from "#rules";
import { type Decider, openClient } from "../open-client.ts";
import { uniqueId } from "../state.ts";
import { Gate } from "./gate.ts";
import { changeResponse, packBody, unpackBody, unpacking } from "./http-bodies.ts";
import { HttpFront, type Upstream } from "./http-front.ts";
import { MESSAGE_LIMIT } from "./messages.ts";
import { Relay } from "./relay.ts";
import { OwnStdio, ServerProcess } from "./stdio.ts";
import { serveOnLoopback } from "./web-server.ts";

const RETRY_SECONDS = 2;
const GOODBYE_MS = 1000;
const LAUNCHERS = /^(?:npx|uvx|uv|run|node|python[\d.]*|pipx|bunx?|deno|docker|env|-.*)$/;

export interface ProxyOptions extends Decider {
  /** The server: a command line, or else a URL. */
  command: string[];
  upstream?: string;
  headers: Record<string, string>;
  name?: string;
  workspace?: string;
  waitSeconds: number;
  /** Serve Streamable HTTP on this port, instead of stdio. */
  listen?: number;
}

/** Ends its session when it closes, as the client behind the proxy would have. */
class HttpServerTransport extends StreamableHTTPClientTransport {
  override async close(): Promise<void> {
    await Promise.race([this.terminateSession().catch(() => undefined), sleep(GOODBYE_MS, undefined, { ref: false })]);
    await super.close();
  }
}

async function fetchUnpacked(url: string | URL, init?: RequestInit): Promise<Response> {
  const body = typeof init?.body === "string" ? unpackBody(init.body) : init?.body;
  const response = await fetch(url, { ...init, body });
  return changeResponse(response, response.ok ? packBody : (text) => text, MESSAGE_LIMIT);
}

function upstreamOf({ command, upstream, headers }: ProxyOptions): Upstream {
  if (command[0] && !upstream) {
    // The server gets the environment that the host gave us, less our own credentials.
    const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith("HOLDPOINT_"));
    return { isProcess: true, open: () => new ServerProcess(command, Object.fromEntries(inherited)) };
  }
  if (command[0] || !upstream || !/^https?:/i.test(upstream) || !URL.canParse(upstream)) {
    throw new HoldpointError(
      "invalid_request",
      "Give the server's command after --, or else its http(s) URL with --upstream.",
    );
  }
  return {
    isProcess: false,
    open: () =>
      unpacking(new HttpServerTransport(new URL(upstream), { requestInit: { headers }, fetch: fetchUnpacked })),
  };
}

function defaultName({ command, upstream }: ProxyOptions): string {
  if (upstream) return new URL(upstream).hostname;
  const word = command.map((part) => basename(part)).find((part) => !LAUNCHERS.test(part));
  return word?.replace(/@.*$|\.(?:[cm]?[jt]s|py)$/, "") || "mcp";
}

/** Folders on the server's command line are those that the person gave it to work in. Desktop hosts start in `/`. */
async function contextOf({ workspace, command }: ProxyOptions): Promise<Context> {
  if (workspace) return { workspace: resolve(workspace) };
  const isFit = (folder: string): boolean => !workspaceRefusal(folder, homedir());
  const isFolder = (path: string): boolean =>
    isAbsolute(path) && statSync(path, { throwIfNoEntry: false })?.isDirectory() === true;
  const [first, ...folders] = [...command.slice(1).filter(isFolder), await findWorkspace(process.cwd())]
    .map((folder) => resolve(folder))
    .filter(isFit);
  return { workspace: first ?? join(tmpdir(), "holdpoint-mcp"), folders };
}

/** Serves until the client or the server leaves, or `stopped` resolves. */
export async function runProxy(
  options: ProxyOptions,
  stopped: Promise<unknown>,
  onListening: (url: string) => void,
): Promise<void> {
  const upstream = upstreamOf(options);
  const server = options.name || defaultName(options);
  const session = `mcp-${uniqueId()}`;
  const { client, judge } = await openClient(options, "mcp", {
    retrySeconds: RETRY_SECONDS,
    defaults: { session },
  });
  const identity = JSON.stringify([server, options.upstream ?? options.command]);
  const settings = { ...options, client, judge, session, server, identity, context: await contextOf(options) };
  if (options.listen !== undefined) {
    const front = new HttpFront(upstream, () => new Gate(settings));
    const listener = await serveOnLoopback((request) => front.handle(request), options.listen);
    onListening(`http://127.0.0.1:${(listener.address() as AddressInfo).port}/mcp`);
    await stopped;
    await front.close();
    listener.close().closeAllConnections();
    return;
  }
  const stdio = new OwnStdio();
  const relay = new Relay(stdio, upstream.open(), new Gate(settings));
  await relay.start().catch((error: unknown) => {
    throw new HoldpointError("invalid_request", `Cannot start the MCP server: ${messageOf(error)}. Check its command.`);
  });
  void stopped.then(() => stdio.close());
  if ((await relay.closed) === "server")
    throw new HoldpointError("unavailable", "The MCP server has ended. See its own messages for why.");
}
