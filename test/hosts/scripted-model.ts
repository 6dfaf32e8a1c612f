import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";

export interface ToolCall {
  /** The calls of the subagent that it starts, whose prompt must be `SUBAGENT`. */
  inner?: ToolCall[];
  name: string;
  input: unknown;
}

export const SUBAGENT = "You are the helper.";

const typed = (events) => events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join("");

/** Each API: where a request holds the tools' results, and how to stream a tool call or, with none, a last word. */
const DIALECTS = [
  {
    path: /\/responses/,
    results: ({ input }) => input.filter(({ type }) => /_call_output$/.test(type)).map(({ output }) => output),
    stream(call: ToolCall | undefined, id: string) {
      const item = !call
        ? { type: "message", role: "assistant", id, content: [{ type: "output_text", text: "done" }] }
        : typeof call.input === "string"
          ? { type: "custom_tool_call", call_id: id, name: call.name, input: call.input }
          : { type: "function_call", call_id: id, name: call.name, arguments: JSON.stringify(call.input) };
      return typed([
        { type: "response.created", response: { id } },
        { type: "response.output_item.done", item },
        { type: "response.completed", response: { id } },
      ]);
    },
  },
  {
    path: /\/chat\/completions/,
    results: ({ messages }) => messages.filter(({ role }) => role === "tool").map(({ content }) => content),
    stream(call: ToolCall | undefined, id: string) {
      const made = call && { name: call.name, arguments: JSON.stringify(call.input) };
      const said = made ? { tool_calls: [{ index: 0, id, type: "function", function: made }] } : { content: "done" };
      const choices = [
        { index: 0, delta: { role: "assistant", ...said }, finish_reason: null },
        { index: 0, delta: {}, finish_reason: call ? "tool_calls" : "stop" },
      ];
      const chunk = (choice) => ({ id, object: "chat.completion.chunk", model: "scripted", choices: [choice] });
      return `${choices.map((choice) => `data: ${JSON.stringify(chunk(choice))}\n\n`).join("")}data: [DONE]\n\n`;
    },
  },
  {
    path: /:streamGenerateContent/,
    results: ({ contents }) =>
      contents.flatMap(({ parts }) => parts).flatMap((part) => part.functionResponse?.response ?? []),
    stream(call: ToolCall | undefined) {
      const parts = [call ? { functionCall: { name: call.name, args: call.input } } : { text: "done" }];
      return `data: ${JSON.stringify({ candidates: [{ content: { role: "model", parts }, finishReason: "STOP" }] })}\n\n`;
    },
  },
  {
    path: /\/v1\/messages(\?|$)/,
    results: ({ messages }) =>
      messages
        .flatMap(({ content }) => content)
        .filter(({ type }) => type === "tool_result")
        .map(({ content }) => content),
    stream(call: ToolCall | undefined, id: string) {
      const usage = { input_tokens: 1, output_tokens: 1 };
      const content_block = call ? { type: "tool_use", id, name: call.name, input: {} } : { type: "text", text: "" };
      const delta = call
        ? { type: "input_json_delta", partial_json: JSON.stringify(call.input) }
        : { type: "text_delta", text: "done" };
      return typed([
        {
          type: "message_start",
          message: { id, type: "message", role: "assistant", model: "scripted", content: [], usage },
        },
        { type: "content_block_start", index: 0, content_block },
        { type: "content_block_delta", index: 0, delta },
        { type: "content_block_stop", index: 0 },
        { type: "message_delta", delta: { stop_reason: call ? "tool_use" : "end_turn" }, usage },
        { type: "message_stop" },
      ]);
    },
  },
];

/** Stands in for a host's model: it makes these calls in turn, and notes what it is told. */
export async function scriptedModel(calls: ToolCall[]) {
  const model = { url: "", told: [] as string[], heard: "", close: () => server.close().closeAllConnections() };
  const server = createServer(async (request, response) => {
    const dialect = DIALECTS.find(({ path }) => path.test(request.url));
    if (!dialect || request.method !== "POST") return response.writeHead(404).end();
    const raw = await text(request);
    const body = JSON.parse(raw);
    model.heard += raw;
    const isInner = body.messages?.some(
      ({ role, content }) => role === "user" && JSON.stringify(content).includes(SUBAGENT),
    );
    const script = isInner ? calls.flatMap(({ inner }) => inner ?? []) : calls;
    const results = dialect.results(body).map((result) => JSON.stringify(result));
    if (!isInner && results.length > model.told.length) model.told = results;
    const call = body.tools?.length ? script[results.length] : undefined;
    return response
      .writeHead(200, { "content-type": "text/event-stream" })
      .end(dialect.stream(call, `call_${results.length}`));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  model.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return model;
}
