// The SDK's HTTP transports parse and write each message. So a message crosses them packed, with its own text in a
// field, and bodies are packed on their way in and unpacked on their way out.
import type { JSONRPCMessage, Transport } from "@modelcontextprotocol/server";
import { parseTree } from "jsonc-parser";
import { textLines, valueAt } from "#protocol";
import { messageText, readMessage } from "./source.ts";

const SOURCE = "holdpoint/source";

function pack(message: JSONRPCMessage): JSONRPCMessage {
  const source = { [SOURCE]: messageText(message) };
  if ("method" in message) return { ...message, params: { ...message.params, ...source } };
  if ("result" in message) return { ...message, result: { ...message.result, ...source } };
  return { ...message, error: { ...message.error, data: source } };
}

function sourceIn(message: unknown): string | undefined {
  const places = [["params"], ["result"], ["error", "data"]].map((path) => valueAt(message, [...path, SOURCE]));
  return places.find((source) => typeof source === "string");
}

function unpack(message: JSONRPCMessage): JSONRPCMessage {
  const source = sourceIn(message);
  return source === undefined ? message : readMessage(source);
}

/** Changes the one message of a body, or each of a batch. What is not a message is left for the SDK to refuse. */
function eachMessage(body: string, change: (text: string) => string): string {
  try {
    if (!body.trimStart().startsWith("[")) return change(body);
    const items = Array.isArray(JSON.parse(body)) ? (parseTree(body)?.children ?? []) : [];
    return `[${items.map(({ offset, length }) => change(body.slice(offset, offset + length)))}]`;
  } catch {
    return body;
  }
}

export function packBody(body: string): string {
  return eachMessage(body, (text) => JSON.stringify(pack(readMessage(text))));
}

export function unpackBody(body: string): string {
  return eachMessage(body, (text) => {
    const message = JSON.parse(text);
    return sourceIn(message) ?? messageText(message);
  });
}

async function* changeEvents(
  stream: AsyncIterable<Uint8Array>,
  change: (body: string) => string,
): AsyncGenerator<string> {
  let data: string[] = [];
  for await (const raw of textLines(stream)) {
    const line = raw.replace(/\r$/, "");
    if (line.startsWith("data:")) data.push(line.replace(/^data: ?/, ""));
    else if (line !== "" || data.length === 0) yield `${line}\n`;
    else {
      yield `data: ${change(data.join(" "))}\n\n`;
      data = [];
    }
  }
}

/** The response with `change` applied to its JSON body, or to each event's data as it comes. */
export async function changeResponse(response: Response, change: (body: string) => string): Promise<Response> {
  const { body, status, statusText } = response;
  const type = response.headers.get("content-type")?.toLowerCase() ?? "";
  const headers = new Headers(response.headers);
  headers.delete("content-length");
  if (body && type.startsWith("application/json"))
    return new Response(change(await response.text()), { status, statusText, headers });
  if (!body || !type.startsWith("text/event-stream")) return response;
  const leaving = new AbortController();
  const events = changeEvents(body.pipeThrough(new TransformStream(), { signal: leaving.signal }), change);
  const changed = new ReadableStream<Uint8Array>({
    async pull(controller): Promise<void> {
      const { done, value } = await events.next();
      if (done) controller.close();
      else controller.enqueue(Buffer.from(value));
    },
    // A generator cannot be ended while it waits, and a closed stream is how a call is cancelled.
    cancel: (reason) => leaving.abort(reason),
  });
  return new Response(changed, { status, statusText, headers });
}

/** One of the SDK's HTTP transports, as one that takes and gives plain messages. */
export function unpacking(inner: Transport): Transport {
  const outer: Transport = {
    start: () => inner.start(),
    close: () => inner.close(),
    send: (message, options) => inner.send(pack(message), options),
    setProtocolVersion: (version) => inner.setProtocolVersion?.(version),
    hasPerRequestStream: inner.hasPerRequestStream,
  };
  inner.onmessage = (message) => outer.onmessage?.(unpack(message));
  inner.onerror = (error) => outer.onerror?.(error);
  inner.onclose = () => outer.onclose?.();
  return outer;
}
