import type { Holdpoint, Outcome } from "../client.ts";
import { runAndReport, textOf } from "../outcome.ts";
import { isObject } from "../state.ts";
import { type AdapterOptions, admit } from "./tool-call.ts";

interface ToolCallRequest {
  toolCall: { name: string; args: unknown };
  runtime?: { signal?: AbortSignal };
}

interface Middleware {
  name: string;
  wrapToolCall<Request extends ToolCallRequest, Message>(
    request: Request,
    handler: (request: Request) => Message,
  ): Promise<Awaited<Message>>;
}

function outcomeOf(message: unknown): Outcome {
  const { status, content = message } = isObject(message) ? message : {};
  return status === "error" ? { exitCode: 1, error: textOf(content) } : { exitCode: 0, output: textOf(content) };
}

/** Middleware for LangChain's `createAgent`. List it last, so that no other changes a call after it is judged. */
export function langchainMiddleware(client: Holdpoint, options: AdapterOptions = {}): Middleware {
  return {
    name: "holdpoint",
    async wrapToolCall(request, handler): Promise<Awaited<ReturnType<typeof handler>>> {
      const { name, args } = request.toolCall;
      const admitted = await admit(client, options, { name, input: args, signal: request.runtime?.signal });
      if ("id" in admitted) return runAndReport(client, admitted.id, () => handler(request), outcomeOf);
      // LangChain takes only its own message class, which it builds from what a tool returns.
      return await handler({ ...request, tool: { name, invoke: async () => admitted.refusal } });
    },
  };
}
