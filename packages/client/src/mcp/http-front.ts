import { randomUUID } from "node:crypto";
import {
  classifyInboundRequest,
  hostHeaderValidationResponse,
  isInitializeRequest,
  localhostAllowedHostnames,
  localhostAllowedOrigins,
  originValidationResponse,
  PerRequestHTTPServerTransport,
  type Transport,
  WebStandardStreamableHTTPServerTransport,
} from "@modelcontextprotocol/server";
import { ERROR_STATUS, HoldpointError, messageOf, takeWhole } from "#protocol";
import type { Gate } from "./gate.ts";
import { changeResponse, packBody, unpackBody, unpacking } from "./http-bodies.ts";
import { MESSAGE_LIMIT } from "./messages.ts";
import { Relay } from "./relay.ts";
import { SharedServer } from "./shared-server.ts";

const BODY_LIMIT = { ...MESSAGE_LIMIT, bytes: 4 * 1024 * 1024 };
/** What the proxy sends was held to the limits as it came in, and has only been packed since. */
const NO_LIMIT = { ...MESSAGE_LIMIT, bytes: Number.POSITIVE_INFINITY, nesting: Number.POSITIVE_INFINITY };
/** Each may hold a process, and clients often leave without a word. The longest idle one makes way. */
const MOST_SESSIONS = 64;

export interface Upstream {
  open(): Transport;
  isProcess: boolean;
}

function errorResponse(
  status: number,
  error: { code: number; message: string; data?: unknown },
  id: unknown = null,
): Response {
  return Response.json({ jsonrpc: "2.0", id, error }, { status });
}

async function readBody({ body }: Request): Promise<unknown> {
  const { text, excess } = await takeWhole(body ?? [], BODY_LIMIT);
  if (excess) throw excess;
  return JSON.parse(packBody(text));
}

/** The Streamable HTTP side that clients see: a relay for each session of the older era, or request of the newer. */
export class HttpFront {
  readonly #upstream: Upstream;
  readonly #newGate: () => Gate;
  readonly #statelessGate: Gate;
  readonly #shared: SharedServer;
  readonly #sessions = new Map<string, WebStandardStreamableHTTPServerTransport>();
  readonly #relays = new Set<Relay>();

  constructor(upstream: Upstream, newGate: () => Gate) {
    this.#upstream = upstream;
    this.#newGate = newGate;
    this.#statelessGate = newGate();
    this.#shared = new SharedServer(upstream.open);
  }

  async handle(request: Request): Promise<Response> {
    const foreign =
      hostHeaderValidationResponse(request, localhostAllowedHostnames()) ??
      originValidationResponse(request, localhostAllowedOrigins());
    if (foreign) return foreign;
    let body: unknown;
    try {
      body = request.method === "POST" ? await readBody(request) : undefined;
    } catch (error) {
      const status = error instanceof HoldpointError ? ERROR_STATUS[error.code] : 400;
      return errorResponse(status, { code: -32700, message: `The body cannot be read: ${messageOf(error)}` });
    }
    const response = await this.#route(request, body).catch((error: unknown) =>
      errorResponse(502, { code: -32603, message: messageOf(error) }),
    );
    return changeResponse(response, unpackBody, NO_LIMIT);
  }

  async close(): Promise<void> {
    await Promise.allSettled([...this.#relays].map((relay) => relay.close()));
    await this.#shared.close();
  }

  async #route(request: Request, body: unknown): Promise<Response> {
    const header = (name: string): string | undefined => request.headers.get(name) ?? undefined;
    const route = classifyInboundRequest({
      httpMethod: request.method,
      protocolVersionHeader: header("mcp-protocol-version"),
      mcpMethodHeader: header("mcp-method"),
      mcpNameHeader: header("mcp-name"),
      body,
    });
    if (route.kind === "reject")
      return errorResponse(route.httpStatus, { code: route.code, message: route.message, data: route.data });
    if (route.kind === "legacy") return this.#inSession(request, body, header("mcp-session-id"));
    // Nothing ties a notification to one of the requests under way.
    if (route.messageKind !== "request") return new Response(null, { status: 202 });
    const client = new PerRequestHTTPServerTransport({ classification: route.classification });
    await this.#relay(
      client,
      this.#upstream.isProcess ? this.#shared.view() : this.#upstream.open(),
      this.#statelessGate,
    );
    return client.handleMessage(route.message, { request });
  }

  async #inSession(request: Request, parsedBody: unknown, id = ""): Promise<Response> {
    const session = this.#sessions.get(id);
    if (session) {
      this.#sessions.delete(id);
      this.#sessions.set(id, session);
      return session.handleRequest(request, { parsedBody });
    }
    if (!isInitializeRequest(parsedBody)) {
      return errorResponse(id ? 404 : 400, {
        code: -32001,
        message: "There is no such session. Initialize a new one.",
      });
    }
    if (this.#sessions.size >= MOST_SESSIONS) await this.#sessions.values().next().value?.close();
    const newId = randomUUID();
    const client = new WebStandardStreamableHTTPServerTransport({ sessionIdGenerator: () => newId });
    const relay = await this.#relay(client, this.#upstream.open(), this.#newGate());
    this.#sessions.set(newId, client);
    void relay.closed.then(() => this.#sessions.delete(newId));
    const response = await client.handleRequest(request, { parsedBody });
    if (!response.ok) await client.close();
    return response;
  }

  async #relay(client: Transport, server: Transport, gate: Gate): Promise<Relay> {
    const relay = new Relay(unpacking(client), server, gate, { isOneRequest: gate === this.#statelessGate });
    this.#relays.add(relay);
    void relay.closed.then(() => this.#relays.delete(relay));
    await relay.start();
    return relay;
  }
}
