import type { Holdpoint, Outcome } from "../client.ts";
import { runAndReport, textOf } from "../outcome.ts";
import { parseObject } from "../state.ts";
import { HoldpointError } from "../wire.ts";
import { type AdapterOptions, admit } from "./tool-call.ts";

type Invoke = (context: unknown, input: string, details?: { signal?: AbortSignal }) => Promise<unknown>;

/** The framework catches what a tool throws, and returns this text in its place. */
function outcomeOf(value: unknown): Outcome {
  const text = textOf(value);
  return text.startsWith("An error occurred while running the tool")
    ? { exitCode: 1, error: text }
    : { exitCode: 0, output: text };
}

/** Guards OpenAI Agents function tools. A refusal reaches the model as the tool's output. */
export function guardOpenAiTools<Tool extends { type: string; name: string }>(
  client: Holdpoint,
  tools: Tool[],
  options: AdapterOptions = {},
): Tool[] {
  return tools.map((tool) => {
    const { name, type } = tool;
    if (type !== "function" || !("invoke" in tool)) {
      throw new HoldpointError(
        "invalid_request",
        `${name} is a ${type} tool, and only function tools can be guarded. Leave it out of this list.`,
      );
    }
    const run = tool.invoke as Invoke;
    const invoke: Invoke = async (context, input, details) => {
      const admitted = await admit(client, options, {
        name,
        input: parseObject(input) ?? input,
        signal: details?.signal,
      });
      if ("refusal" in admitted) return admitted.refusal;
      return runAndReport(client, admitted.id, () => run.call(tool, context, input, details), outcomeOf);
    };
    return { ...tool, invoke };
  });
}
