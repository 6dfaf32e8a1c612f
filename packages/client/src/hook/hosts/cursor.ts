import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { textOf } from "../../outcome.ts";
import { parseObject } from "../../state.ts";
import { toolAction } from "../../tool-action.ts";
import { edit, fetchUrl, inert, list, lookUp, read, search, shell, type Tools, webSearch, write } from "../actions.ts";
import { optionalText, readCall, shellOf, text, texts, unknownEvent } from "../fields.ts";
import type { Fields, HookEvent, Host } from "../host.ts";

const NAME = "cursor";

const path = (input: Fields): string => text(input, "file_path", "path");
const searched = (input: Fields): string | undefined => optionalText(input, "file_path") ?? optionalText(input, "path");

const TOOLS: Tools = {
  ...inert("TodoWrite AskQuestion ReadLints"),
  // A subagent in the cloud does not pass this machine's hook.
  Task: (input) => ((input.environment || "local") === "local" ? [] : [toolAction(NAME, "Task", input)]),
  Shell: (input) => shell(text(input, "command")),
  Read: (input) => read(path(input)),
  Write: (input) =>
    "new_string" in input ? edit(path(input), [input]) : write(path(input), input.content ?? input.contents),
  Delete: (input) => [{ kind: "file", op: "delete", path: path(input) }],
  Grep: (input) => search(searched(input), optionalText(input, "glob")),
  List: (input) => list(NAME, searched(input) ?? "."),
  WebFetch: (input) => fetchUrl(text(input, "url")),
  WebSearch: (input) => webSearch(NAME, input),
};

/** Cursor's narrower events, as the `preToolUse` that they amount to. */
function asToolUse(message: Fields): Fields {
  const common = { ...message, session_id: message.conversation_id ?? message.session_id };
  const before = { ...common, hook_event_name: "preToolUse" };
  switch (message.hook_event_name) {
    case "beforeShellExecution":
      return { ...before, tool_name: "Shell", tool_input: { command: message.command } };
    case "beforeReadFile":
      return { ...before, tool_name: "Read", tool_input: { file_path: message.file_path } };
    case "beforeMCPExecution":
      return { ...before, tool_name: `MCP:${text(message, "tool_name")}` };
    default:
      return common;
  }
}

export const cursor: Host = {
  waitSeconds: 45,
  beforeEvents: ["preToolUse"],
  afterEvents: ["postToolUse", "postToolUseFailure"],
  // Its shell lasts from one command to the next, so none can be handed over to another program.
  takesMaskedOutput: false,
  read(given): HookEvent {
    const message = asToolUse(given);
    const { hook_event_name: event = "preToolUse" } = message;
    const call = readCall(message, { project: texts(message.workspace_roots)[0] });
    if (call.tool === "Shell") {
      call.cwd = resolve(
        call.cwd,
        optionalText(call.input, "working_directory") ?? optionalText(call.input, "cwd") ?? ".",
      );
      call.shell = shellOf(call, call.input.is_background);
    }
    if (event === "preToolUse") return { phase: "before", call };
    if (event === "postToolUseFailure")
      return { phase: "after", call, outcome: { exitCode: 1, error: textOf(message.error_message) } };
    if (event !== "postToolUse") throw unknownEvent(event);
    const output = textOf(message.tool_output);
    return {
      phase: "after",
      call,
      outcome: { exitCode: Math.trunc(Number(parseObject(output)?.exitCode)) || 0, output },
    };
  },
  actions: (call, message) =>
    /^MCP:./.test(call.tool) ? [toolAction("mcp", call.tool.slice(4), call.input)] : lookUp(NAME, TOOLS, call, message),
  folders: async (_call, message) => [...texts(message.workspace_roots).slice(1), join(homedir(), ".cursor", "plans")],
  // With `failClosed`, silence blocks, so there is no way to have no opinion.
  render: (answer) =>
    answer.say === "pass" || answer.say === "allow"
      ? { permission: "allow" }
      : { permission: "deny", user_message: answer.reason, agent_message: answer.reason },
  renderAfter: ({ notice }) => ({ additional_context: notice }),
};
