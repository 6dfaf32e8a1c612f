import { resolve } from "node:path";
import type { Holdpoint } from "../client.ts";
import { fetchUrl, lookUp, read, shell, type Tools, webSearch, write } from "../hook/actions.ts";
import { optionalText, readCall, text } from "../hook/fields.ts";
import type { Call, Fields } from "../hook/host.ts";
import { GRACE_SECONDS } from "../hook/options.ts";
import { patchActions } from "../hook/patch.ts";
import { textOf } from "../outcome.ts";
import { explainFailure } from "../refusal.ts";
import { InProcessHook } from "./in-process-hook.ts";
import { type AdapterOptions, DEFAULT_WAIT_SECONDS } from "./tool-call.ts";

const LONGEST_HOOK_SECONDS = 600;

interface ToolEvent {
  toolName: string;
  params: Record<string, unknown>;
  toolCallId?: string;
  result?: unknown;
  error?: string;
}

type Handler = (
  event: ToolEvent,
  context?: { sessionKey?: string },
) => Promise<{ block: true; blockReason: string } | undefined>;

interface PluginApi {
  on(name: "before_tool_call" | "after_tool_call", handler: Handler, options?: { timeoutMs: number }): void;
}

const path = (input: Fields): string => text(input, "path", "file_path");

const TOOLS: Tools = {
  exec: (input) => shell(text(input, "command")),
  read: (input) => read(path(input)),
  write: (input) => write(path(input), input.content),
  edit: (input) => write(path(input), JSON.stringify(input, null, 2)),
  apply_patch: (input) => patchActions(text(input, "input")),
  web_fetch: (input) => fetchUrl(text(input, "url")),
  web_search: (input) => webSearch("openclaw", input),
};

/** Call it from an OpenClaw plugin's `register`, which cannot await `connect`. `workspace` is the agent's folder. */
export function guardOpenClaw(
  client: Holdpoint | Promise<Holdpoint>,
  api: PluginApi,
  { workspace, wait = DEFAULT_WAIT_SECONDS }: { workspace: string } & Pick<AdapterOptions, "wait">,
): void {
  const waitSeconds = Math.min(wait, LONGEST_HOOK_SECONDS - GRACE_SECONDS.host);
  const hook = new InProcessHook(client, waitSeconds);
  const callOf = (...[{ toolName, params, toolCallId }, context]: Parameters<Handler>): Call => {
    const cwd = resolve(workspace, (toolName === "exec" && optionalText(params, "workdir")) || ".");
    const message = {
      tool_name: toolName,
      tool_input: params,
      tool_use_id: toolCallId,
      session_id: context?.sessionKey,
      cwd,
    };
    return readCall(message, { project: workspace });
  };
  const before: Handler = async (event, context) => {
    try {
      const call = callOf(event, context);
      const answer = await hook.before(call, lookUp("openclaw", TOOLS, call, {}), []);
      return answer.say === "pass" ? undefined : { block: true, blockReason: answer.reason };
    } catch (error) {
      return { block: true, blockReason: explainFailure(error) };
    }
  };
  api.on("before_tool_call", before, { timeoutMs: (waitSeconds + GRACE_SECONDS.host) * 1000 });
  api.on("after_tool_call", async (event, context) => {
    await hook.after(callOf(event, context), {
      exitCode: event.error ? 1 : 0,
      output: textOf(event.result),
      error: event.error,
    });
    return undefined;
  });
}
