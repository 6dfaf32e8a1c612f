import type {
  JSONRPCMessage,
  JSONRPCNotification,
  JSONRPCRequest,
  RequestId,
  Transport,
} from "@modelcontextprotocol/server";
import { HoldpointError, messageOf } from "#protocol";
import { explainFailure, RefusedError } from "../refusal.ts";
import type { ListTools } from "./catalogue.ts";
import type { Gate } from "./gate.ts";
import { failure, isModern, isRequest, metaOf, OVER_LIMIT, type Reply, refusal } from "./messages.ts";
import { paramHeaders } from "./param-headers.ts";
import { isNotFound, replyToFailure, ServerSession } from "./session.ts";
import { ambiguityIn } from "./source.ts";
import { type AskServer, taskIn } from "./tasks.ts";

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

/** Answers what stands for a message over a limit. */
async function turnBack(message: JSONRPCRequest | JSONRPCNotification, sender: Pick<Transport, "send">): Promise<void> {
  const why = `Holdpoint did not pass this on. ${message.params?.why}`;
  if (isRequest(message)) await sender.send(failure(message.id, why));
  else warn(why);
}

/** Passes messages between one client and one server as they are, and holds each tool call until the gate admits it. */
export class Relay {
  /** Says which side left. */
  readonly closed: Promise<"client" | "server">;
  readonly #client: Transport;
  readonly #server: Transport;
  readonly #gate: Gate;
  readonly #open = new Map<RequestId, Open>();
  readonly #session: ServerSession;
  /** Ends the following of tasks. */
  readonly #leaving = new AbortController();
  readonly #observing = new Set<Promise<unknown>>();
  readonly #working = new Set<Promise<unknown>>();

  /** With `isOneRequest` the client leaves once it is answered, and the relay stays for as long as its task runs. */
  constructor(client: Transport, server: Transport, gate: Gate, { isOneRequest = false } = {}) {
    this.#client = client;
    this.#server = server;
    this.#gate = gate;
    this.#session = new ServerSession(server, () => {
      gate.catalogue.expire();
      gate.tasks.forget();
    });
    client.onerror = warn;
    server.onerror = (error) =>
      warn(isNotFound(error) ? "The server answered 404, as it does when a session has ended." : error);
    client.onmessage = (message) => this.#track(this.#fromClient(message));
    server.onmessage = (message) => this.#track(this.#fromServer(message));
    this.closed = new Promise<"client" | "server">((resolve) => {
      client.onclose = () => {
        if (!isOneRequest) this.#leaving.abort();
        resolve("client");
      };
      server.onclose = () => {
        this.#leaving.abort();
        resolve("server");
      };
    }).finally(() => this.#close());
  }

  async start(): Promise<void> {
    await this.#server.start();
    await this.#client.start();
  }

  async close(): Promise<void> {
    this.#leaving.abort();
    this.#session.giveUp();
    await this.#client.close();
    await this.closed;
  }

  #track(work: Promise<unknown>, among = this.#working): void {
    const tracked = work.catch(warn).finally(() => among.delete(tracked));
    among.add(tracked);
  }

  async #close(): Promise<void> {
    for (const [id, open] of this.#open) {
      this.#abandon(open);
      await this.#client.send(failure(id, "The MCP server has ended.")).catch(() => undefined);
    }
    if (this.#leaving.signal.aborted) this.#session.giveUp();
    await Promise.all(this.#observing);
    this.#session.giveUp();
    await Promise.allSettled([this.#server.close(), this.#client.close(), ...this.#working]);
  }

  #abandon({ request, abandon, proposalId }: Open): void {
    this.#open.delete(request.id);
    abandon.abort();
    if (proposalId) this.#track(this.#gate.report(proposalId, ABANDONED));
  }

  async #fromClient(message: JSONRPCMessage): Promise<void> {
    if ("method" in message && message.method === OVER_LIMIT) return turnBack(message, this.#client);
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
    await this.#session.send(message);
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
    await this.#session.send(request, { headers, requestSignal, onRequestStreamEnd }).catch(fail);
  }

  async #admit(open: Open): Promise<boolean> {
    const { request, abandon } = open;
    try {
      const ambiguity = ambiguityIn(request);
      if (ambiguity) throw new HoldpointError("invalid_request", ambiguity);
      const list: ListTools = (cursor) => this.#listTools(request, cursor);
      const id = await this.#gate.admit(request.params ?? {}, list, abandon.signal);
      const isAsJudged = await this.#session
        .makeSure(request)
        .then(() => this.#gate.isAsJudged(id, list))
        .catch(async (error: unknown) => {
          await this.#gate.withdraw(id);
          throw error;
        });
      if (!isAsJudged) return await this.#gate.withdraw(id).then(() => this.#admit(open));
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

  async #listTools(call: JSONRPCRequest, cursor?: string): Promise<Record<string, unknown>> {
    const reply = await this.#session.ask(call, "tools/list", { cursor });
    if ("error" in reply) throw new Error(`The MCP server did not list its tools: ${reply.error.message}`);
    return reply.result;
  }

  async #fromServer(message: JSONRPCMessage): Promise<void> {
    if (!("method" in message)) return this.#reply(message);
    if (message.method === OVER_LIMIT) return turnBack(message, this.#session);
    const { method, params = {} } = message;
    if (method === "notifications/tools/list_changed") this.#gate.catalogue.expire();
    if (!isRequest(message)) this.#gate.tasks.hear(method, params.taskId, params);
    await this.#client.send(message, { relatedRequestId: this.#relatedRequest(params.progressToken) });
  }

  /** Over HTTP a message travels on some request's stream, since a client need not keep one of its own open. */
  #relatedRequest(progressToken: unknown): RequestId | undefined {
    const sent = [...this.#open.values()].filter(({ sent }) => sent).map(({ request }) => request);
    return sent.findLast((request) => progressToken === undefined || metaOf(request).progressToken === progressToken)
      ?.id;
  }

  async #reply(reply: Reply): Promise<void> {
    const id = reply.id ?? "";
    if (this.#session.takes(reply)) return;
    const open = this.#open.get(id);
    if (open?.sent === false) return;
    this.#open.delete(id);
    if (open) this.#track(this.#observe(open, reply), this.#observing);
    await this.#client.send(reply);
  }

  async #observe({ request, proposalId }: Open, reply: Reply): Promise<void> {
    if ("error" in reply)
      return proposalId ? this.#gate.report(proposalId, { exitCode: 1, error: reply.error.message }) : undefined;
    const { result } = reply;
    if (request.method === "initialize") this.#session.initialized(request, String(result.protocolVersion));
    if (request.method === "tools/list") this.#gate.catalogue.learn(result);
    this.#gate.tasks.hear(request.method, request.params?.taskId, result);
    if (!proposalId) return;
    const task = taskIn(result);
    if (!task) return this.#gate.conclude(proposalId, request.params ?? {}, result);
    const ask: AskServer = (method, params) => this.#session.ask(request, method, params);
    const outcome = await this.#gate.tasks.follow(task, ask, this.#leaving.signal);
    if (!outcome) warn(`The end of the task of ${proposalId} was not seen, so its outcome stays unknown.`);
    await this.#gate.report(proposalId, outcome);
  }
}
