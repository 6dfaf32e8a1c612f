// The SDK's HTTP transports parse and write each message. So a message crosses them packed, with its own text in a
// field, and bodies are packed on their way in and unpacked on their way out.
import type { JSONRPCMessage, Transport } from "@modelcontextprotocol/server";
import { parseTree } from "jsonc-parser";
import { BoundedText, type Limit, type Taken, takeLines, takeWhole, valueAt } from "#protocol";
import { messageText, readMessage, textWithinLimits } from "./source.ts";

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
  limit: Limit,
): AsyncGenerator<string> {
  let data = new BoundedText(limit);
  let excess: Taken["excess"];
  // An event's data may span lines, so its nesting counts only once it is whole.
  for await (const taken of takeLines(stream, { ...limit, nesting: Number.POSITIVE_INFINITY })) {
    const line = taken.text.replace(/^\uFEFF|\r$/g, "");
    if (line.startsWith("data:")) {
      data.add(Buffer.from(`${data.size > 0 ? " " : ""}${line.replace(/^data: ?/, "")}`));
      excess ??= taken.excess;
    } else if (line !== "" || data.size === 0) yield `${line}\n`;
    else {
      yield `data: ${change(textWithinLimits({ excess, ...data.end() }))}\n\n`;
      [data, excess] = [new BoundedText(limit), undefined];
    }
  }
}

/** The response with `change` applied to its JSON body, or to each event's data as it comes. */
export async function changeResponse(
  response: Response,
  change: (body: string) => string,
  limit: Limit,
): Promise<Response> {
  const { body, ok, status, statusText } = response;
  if (!body) return response;
  const type = response.headers.get("content-type")?.toLowerCase() ?? "";
  const headers = new Headers(response.headers);
  headers.delete("content-length");
  if (!ok || !type.startsWith("text/event-stream")) {
    const text = textWithinLimits(await takeWhole(body, limit)).replace(/^\uFEFF/, "");
    return new Response(type.startsWith("application/json") ? change(text) : text, { status, statusText, headers });
  }
  const leaving = new AbortController();
  const events = changeEvents(body.pipeThrough(new TransformStream(), { signal: leaving.signal }), change, limit);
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
    get sessionId(): string | undefined {
      return inner.sessionId;
    },
  };
  inner.onmessage = (message) => outer.onmessage?.(unpack(message));
  inner.onerror = (error) => outer.onerror?.(error);
  inner.onclose = () => outer.onclose?.();
  return outer;
}
