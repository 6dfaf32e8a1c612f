import { setTimeout as sleep } from "node:timers/promises";
import type { JSONRPCMessage, JSONRPCRequest, RequestId, Transport } from "@modelcontextprotocol/server";
import { messageOf } from "#protocol";
import { isObject, parseObject, uniqueId } from "../state.ts";
import { failure, isModern, isRequest, metaOf, type Reply } from "./messages.ts";
import { withId } from "./source.ts";

const ANSWER_MS = 10_000;
const PING_MS = 2000;
/** A 404 does not promise that the request had no effect, so only these are sent again. */
const SAFE_TO_REPEAT = /^(?:ping|tasks\/(?:result|cancel)|.*\/(?:list|get|read|complete|setLevel|(?:un)?subscribe))$/;
const NOT_REPEATED =
  "its session ended as this was sent. It was not sent again, since it may have run. Check that, and then try again.";

type SendOptions = Parameters<Transport["send"]>[1];

/** An HTTP server may put a protocol error, such as one that names its versions, in the body of a 4xx. */
export function replyToFailure(id: RequestId, error: unknown): Reply {
  const body = isObject(error) && isObject(error.data) ? parseObject(String(error.data.text)) : undefined;
  const isProtocolError = isObject(body?.error) && typeof body.error.code === "number";
  return isProtocolError
    ? ({ jsonrpc: "2.0", id, error: body?.error } as Reply)
    : failure(id, `The MCP server failed: ${messageOf(error)}`);
}

export const isNotFound = (error: unknown): boolean =>
  isObject(error) && isObject(error.data) && error.data.status === 404;

/** The proxy as a server's client. It makes requests of its own, and starts a new session when the server has ended one. */
export class ServerSession {
  readonly #server: Transport;
  readonly #onRenewed: () => void;
  readonly #own = new Map<RequestId, (reply: Reply) => void>();
  readonly #prefix = `holdpoint-${uniqueId()}-`;
  #asked = 0;
  /** The client's own `initialize`, and the version that came of it. */
  #handshake?: { request: JSONRPCRequest; version: string };
  #renewals = 0;
  #hasEnded = false;
  #ignoresPing = false;
  #renewing?: Promise<void>;

  constructor(server: Transport, onRenewed: () => void) {
    this.#server = server;
    this.#onRenewed = onRenewed;
  }

  initialized(request: JSONRPCRequest, version: string): void {
    this.#handshake = { request, version };
    this.#hasEnded = false;
    this.#server.setProtocolVersion?.(version);
  }

  async send(message: JSONRPCMessage, options?: SendOptions): Promise<void> {
    if (isRequest(message) && message.method === "initialize") return this.#server.send(message, options);
    if (this.#hasEnded) await this.#renew();
    const [renewals, session] = [this.#renewals, this.#server.sessionId];
    try {
      await this.#server.send(message, options);
    } catch (error) {
      if (!session || !isNotFound(error)) throw error;
      // Requests that were under way together all get a 404, and share one new session.
      if (renewals === this.#renewals) this.#hasEnded = true;
      // A reply or a notification means nothing to another session.
      if (!isRequest(message)) return;
      if (!SAFE_TO_REPEAT.test(message.method)) throw new Error(NOT_REPEATED);
      if (this.#hasEnded) await this.#renew();
      await this.#server.send(message, options);
    }
  }

  /** Lets a ping find out that the session has ended, and not the call that follows, which cannot be sent twice. */
  async makeSure(call: JSONRPCRequest): Promise<void> {
    if (this.#server.sessionId && !this.#ignoresPing) {
      const answered = this.ask(call, "ping").then(() => true);
      if (!(await Promise.race([answered, sleep(PING_MS, false, { ref: false })]))) this.#ignoresPing = !this.#hasEnded;
    }
    if (this.#hasEnded) await this.#renew();
  }

  /** The proxy's own request, in the era of the call that needs it. */
  ask(call: JSONRPCRequest, method: string, given?: Record<string, unknown>): Promise<Reply> {
    const { progressToken: _, ...envelope } = metaOf(call);
    const params = { ...given, _meta: isModern(call) ? envelope : undefined };
    return this.#exchange((id) => this.send({ jsonrpc: "2.0", id, method, params }));
  }

  /** Whether it answers one of the proxy's own requests, however late. */
  takes(reply: Reply): boolean {
    this.#own.get(reply.id ?? "")?.(reply);
    return String(reply.id).startsWith(this.#prefix);
  }

  giveUp(): void {
    for (const [id, settle] of this.#own) settle(failure(id, "the connection has closed"));
  }

  async #exchange(send: (id: string) => Promise<void>): Promise<Reply> {
    const id = `${this.#prefix}${this.#asked++}`;
    const timer = setTimeout(() => this.takes(failure(id, "it did not answer")), ANSWER_MS).unref();
    const reply = await new Promise<Reply>((resolve) => {
      this.#own.set(id, resolve);
      send(id).catch((error) => resolve(replyToFailure(id, error)));
    });
    clearTimeout(timer);
    this.#own.delete(id);
    return reply;
  }

  #renew(): Promise<void> {
    this.#renewing ??= this.#initializeAgain().finally(() => {
      this.#renewing = undefined;
    });
    return this.#renewing;
  }

  async #initializeAgain(): Promise<void> {
    if (!this.#handshake) throw new Error("The session has ended before it was initialized.");
    const { request, version } = this.#handshake;
    const reply = await this.#exchange((id) => this.#server.send(withId(request, ["id"], id)));
    if ("error" in reply) throw new Error(`The session has ended, and a new one was refused: ${reply.error.message}`);
    if (reply.result.protocolVersion !== version)
      throw new Error(`The session has ended, and the server no longer speaks version ${version}. Connect again.`);
    await this.#server.send({ jsonrpc: "2.0", method: "notifications/initialized" });
    this.#renewals++;
    this.#hasEnded = false;
    this.#onRenewed();
  }
}
