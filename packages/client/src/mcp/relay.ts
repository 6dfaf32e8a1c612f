import type { JSONRPCMessage, JSONRPCRequest, RequestId, Transport } from "@modelcontextprotocol/server";
import { HoldpointError, messageOf } from "#protocol";
import { explainFailure, RefusedError } from "../refusal.ts";
import { isObject, parseObject, uniqueId } from "../state.ts";
import type { Gate } from "./gate.ts";
import { failure, isModern, isRequest, metaOf, type Reply, refusal } from "./messages.ts";
import { paramHeaders } from "./param-headers.ts";
import { ambiguityIn } from "./source.ts";

const LISTING_MS = 10_000;
const ABANDONED = { exitCode: 130, error: "The call was abandoned while it ran, and may have run in part." };

/** One of the client's requests that has no reply yet. */
interface Open {
  request: JSONRPCRequest;
  abandon: AbortController;
  sent: boolean;
  proposalId?: string;
}

export function warn(error: unknown): void {
  console.error(`holdpoint mcp: ${messageOf(error)}`);
}

/** An HTTP server may put a protocol error, such as one that names its versions, in the body of a 4xx. */
function replyToFailure(id: RequestId, error: unknown): Reply {
  const body = isObject(error) && isObject(error.data) ? parseObject(String(error.data.text)) : undefined;
  const isProtocolError = isObject(body?.error) && typeof body.error.code === "number";
  return isProtocolError
    ? ({ jsonrpc: "2.0", id, error: body?.error } as Reply)
    : failure(id, `The MCP server failed: ${messageOf(error)}`);
}

/** Passes messages between one client and one server as they are, and holds each tool call until the gate admits it. */
export class Relay {
  /** Says which side left. */
  readonly closed: Promise<"client" | "server">;
  readonly #client: Transport;
  readonly #server: Transport;
  readonly #gate: Gate;
  readonly #open = new Map<RequestId, Open>();
  readonly #own = new Map<RequestId, (reply: Reply) => void>();
  readonly #working = new Set<Promise<unknown>>();

  constructor(client: Transport, server: Transport, gate: Gate) {
    this.#client = client;
    this.#server = server;
    this.#gate = gate;
    client.onerror = warn;
    server.onerror = warn;
    client.onmessage = (message) => this.#track(this.#fromClient(message));
    server.onmessage = (message) => this.#track(this.#fromServer(message));
    this.closed = new Promise<"client" | "server">((resolve) => {
      client.onclose = () => resolve("client");
      server.onclose = () => resolve("server");
    }).finally(() => this.#close());
  }

  async start(): Promise<void> {
    await this.#server.start();
    await this.#client.start();
  }

  #track(work: Promise<unknown>): void {
    const tracked = work.catch(warn).finally(() => this.#working.delete(tracked));
    this.#working.add(tracked);
  }

  async #close(): Promise<void> {
    for (const [id, open] of this.#open) {
      this.#abandon(open);
      await this.#client.send(failure(id, "The MCP server has ended.")).catch(() => undefined);
    }
    for (const [id, settle] of this.#own) settle(failure(id, "the connection has closed"));
    await Promise.allSettled([this.#server.close(), this.#client.close(), ...this.#working]);
  }

  #abandon({ request, abandon, proposalId }: Open): void {
    this.#open.delete(request.id);
    abandon.abort();
    if (proposalId) this.#track(this.#gate.report(proposalId, ABANDONED));
  }

  async #fromClient(message: JSONRPCMessage): Promise<void> {
    if (isRequest(message)) return this.#request(message);
    const method = "method" in message ? message.method : undefined;
    // Without an id it could not be refused, and a lenient server might still run it.
    if (method === "tools/call") return;
    const cancelled =
      method === "notifications/cancelled" &&
      "params" in message &&
      this.#open.get(message.params?.requestId as RequestId);
    if (cancelled) {
      this.#abandon(cancelled);
      if (!cancelled.sent || this.#cancelsByClosing(cancelled.request)) return;
    }
    await this.#server.send(message);
  }

  #cancelsByClosing(request: JSONRPCRequest): boolean {
    return this.#server.hasPerRequestStream === true && isModern(request);
  }

  async #request(request: JSONRPCRequest): Promise<void> {
    if (this.#open.has(request.id)) return this.#client.send(failure(request.id, "That request id is still in use."));
    const open: Open = { request, abandon: new AbortController(), sent: false };
    this.#open.set(request.id, open);
    if (request.method === "tools/call" && !(await this.#admit(open))) return;
    open.sent = true;
    const schema = open.proposalId && isModern(request) && this.#gate.catalogue.schemaOf(request.params?.name);
    const headers = Object.fromEntries(paramHeaders(schema, request.params?.arguments));
    const requestSignal = this.#cancelsByClosing(request) ? open.abandon.signal : undefined;
    const fail = async (error: unknown): Promise<void> => {
      if (this.#open.get(request.id) === open) await this.#reply(replyToFailure(request.id, error));
    };
    const onRequestStreamEnd = (): void => this.#track(fail("it closed the stream without a reply"));
    await this.#server.send(request, { headers, requestSignal, onRequestStreamEnd }).catch(fail);
  }

  async #admit(open: Open): Promise<boolean> {
    const { request, abandon } = open;
    try {
      const ambiguity = ambiguityIn(request);
      if (ambiguity) throw new HoldpointError("invalid_request", ambiguity);
      const id = await this.#gate.admit(
        request.params ?? {},
        (cursor) => this.#listTools(request, cursor),
        abandon.signal,
      );
      if (abandon.signal.aborted) await this.#gate.withdraw(id);
      else open.proposalId = id;
      return !abandon.signal.aborted;
    } catch (error) {
      if (abandon.signal.aborted) return false;
      this.#open.delete(request.id);
      await this.#client.send(refusal(request, error instanceof RefusedError ? error.message : explainFailure(error)));
      return false;
    }
  }

  /** The proxy's own request, in the era of the call that needs it. */
  async #listTools(call: JSONRPCRequest, cursor?: string): Promise<Record<string, unknown>> {
    const id = `holdpoint-${uniqueId()}`;
    const { progressToken: _, ...envelope } = metaOf(call);
    const params = { cursor, _meta: isModern(call) ? envelope : undefined };
    const reply = await new Promise<Reply>((resolve) => {
      this.#own.set(id, resolve);
      setTimeout(() => resolve(failure(id, "it did not answer")), LISTING_MS).unref();
      this.#server
        .send({ jsonrpc: "2.0", id, method: "tools/list", params })
        .catch((error) => resolve(replyToFailure(id, error)));
    });
    if ("error" in reply) throw new Error(`The MCP server did not list its tools: ${reply.error.message}`);
    return reply.result;
  }

  async #fromServer(message: JSONRPCMessage): Promise<void> {
    if (!("method" in message)) return this.#reply(message);
    if (message.method === "notifications/tools/list_changed") this.#gate.catalogue.expire();
    await this.#client.send(message, { relatedRequestId: this.#relatedRequest(message.params?.progressToken) });
  }

  /** Over HTTP a message travels on some request's stream, since a client need not keep one of its own open. */
  #relatedRequest(progressToken: unknown): RequestId | undefined {
    const sent = [...this.#open.values()].filter(({ sent }) => sent).map(({ request }) => request);
    return sent.findLast((request) => progressToken === undefined || metaOf(request).progressToken === progressToken)
      ?.id;
  }

  async #reply(reply: Reply): Promise<void> {
    const id = reply.id ?? "";
    const own = this.#own.get(id);
    if (this.#own.delete(id)) return own?.(reply);
    const open = this.#open.get(id);
    if (open?.sent === false) return;
    this.#open.delete(id);
    if (open) this.#track(this.#observe(open, reply));
    await this.#client.send(reply);
  }

  async #observe({ request, proposalId }: Open, reply: Reply): Promise<void> {
    if ("error" in reply)
      return proposalId ? this.#gate.report(proposalId, { exitCode: 1, error: reply.error.message }) : undefined;
    if (request.method === "initialize") this.#server.setProtocolVersion?.(String(reply.result.protocolVersion));
    if (request.method === "tools/list") this.#gate.catalogue.learn(reply.result);
    if (proposalId) await this.#gate.conclude(proposalId, request.params ?? {}, reply.result);
  }
}
