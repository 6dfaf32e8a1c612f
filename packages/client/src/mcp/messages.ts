import type { JSONRPCMessage, JSONRPCRequest, RequestId } from "@modelcontextprotocol/server";
import { MAX_MESSAGE_BYTES } from "#protocol";
import type { Outcome } from "../client.ts";
import { textOf } from "../outcome.ts";
import { isObject } from "../state.ts";

export const VERSION_KEY = "io.modelcontextprotocol/protocolVersion";
export const SUBSCRIPTION_KEY = "io.modelcontextprotocol/subscriptionId";
const INTERNAL_ERROR = -32603;

export const MESSAGE_LIMIT = { what: "MCP message", bytes: MAX_MESSAGE_BYTES };
/** The method of what stands, within the proxy, for a request or notification that is over a limit. */
export const OVER_LIMIT = "holdpoint/over-limit";

export type Reply = Exclude<JSONRPCMessage, { method: string }>;

export function isRequest(message: JSONRPCMessage): message is JSONRPCRequest {
  return "method" in message && "id" in message;
}

export function metaOf({ params }: { params?: Record<string, unknown> }): Record<string, unknown> {
  return isObject(params?._meta) ? params._meta : {};
}

/** From 2026-07-28 on, every request carries its protocol version. */
export function isModern(request: JSONRPCRequest): boolean {
  return VERSION_KEY in metaOf(request);
}

/** A tool result, since a protocol error may never reach the model. */
export function refusal(request: JSONRPCRequest, text: string): Reply {
  const result = {
    isError: true,
    content: [{ type: "text", text }],
    ...(isModern(request) && { resultType: "complete" }),
  };
  return { jsonrpc: "2.0", id: request.id, result };
}

export function failure(id: RequestId, message: string): Reply {
  return { jsonrpc: "2.0", id, error: { code: INTERNAL_ERROR, message } };
}

export function outcomeOf(result: Record<string, unknown>): Outcome {
  const text = textOf(result.content ?? result);
  return result.isError ? { exitCode: 1, error: text } : { exitCode: 0, output: text };
}

export function cancellation(requestId: RequestId): JSONRPCMessage {
  return { jsonrpc: "2.0", method: "notifications/cancelled", params: { requestId } };
}
