import type { Holdpoint } from "../client.ts";
import { runAndReport } from "../outcome.ts";
import { type AdapterOptions, admit } from "./tool-call.ts";

type Execute = (input: unknown, options?: { abortSignal?: AbortSignal }) => unknown;

/** A streaming tool's result is the last value that it yields. */
async function finalValue(result: unknown): Promise<unknown> {
  if (typeof result !== "object" || result === null || !(Symbol.asyncIterator in result)) return result;
  let last: unknown;
  for await (last of result as AsyncIterable<unknown>);
  return last;
}

/** Guards a Vercel AI SDK tool set. A refusal reaches the model as the tool's error. */
export function guardAiTools<Tools extends Record<string, object>>(
  client: Holdpoint,
  tools: Tools,
  options: AdapterOptions = {},
): Tools {
  const guarded = Object.entries(tools).map(([name, tool]) => {
    if (!("execute" in tool) || typeof tool.execute !== "function") return [name, tool];
    const run = tool.execute as Execute;
    const execute: Execute = async (input, call) => {
      const admitted = await admit(client, options, { name, input, signal: call?.abortSignal });
      if ("refusal" in admitted) throw new Error(admitted.refusal);
      return runAndReport(client, admitted.id, () => finalValue(run.call(tool, input, call)));
    };
    return [name, { ...tool, execute }];
  });
  return Object.fromEntries(guarded) as Tools;
}
