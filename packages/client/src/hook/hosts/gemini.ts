import { dirname, join, resolve } from "node:path";
import type { Action } from "#protocol";
import { textOf } from "../../outcome.ts";
import { asWritten } from "../../shell/rewrite.ts";
import { isObject } from "../../state.ts";
import { toolAction } from "../../tool-action.ts";
import {
  edit,
  fetchUrl,
  inert,
  list,
  lookUp,
  read,
  search,
  shell,
  type Tools,
  webSearch,
  within,
  write,
} from "../actions.ts";
import type { Caller } from "../caller.ts";
import { definitionOf } from "../definitions.ts";
import {
  inPlaceOfResponse,
  malformed,
  objectAt,
  optionalText,
  readCall,
  shellOf,
  text,
  texts,
  unknownEvent,
} from "../fields.ts";
import { expand, geminiHome, isAttended, launchFolders, settingsNamingFolders } from "../folders.ts";
import type { HookEvent, Host } from "../host.ts";

const NAME = "gemini";

/** Gemini puts it after the output, which may itself speak of exit codes. */
const EXIT_CODE = /\nExit Code: (-?\d{1,9})\n(?:Signal|Background PIDs|Process Group PGID):/;

const TOOLS: Tools = {
  ...inert(`write_todos ask_user activate_skill invoke_agent complete_task enter_plan_mode exit_plan_mode update_topic
    get_internal_docs list_mcp_resources tracker_create_task tracker_update_task tracker_get_task tracker_list_tasks
    tracker_add_dependency tracker_visualize list_background_processes read_background_output`),
  run_shell_command: (input) => shell(text(input, "command")),
  read_file: (input) => read(text(input, "file_path")),
  read_many_files(input): ReturnType<typeof read> {
    const patterns = texts(input.include);
    if (patterns.length === 0) throw malformed("include names no file");
    return patterns.flatMap(read);
  },
  write_file: (input) => write(text(input, "file_path"), input.content),
  replace: (input) => edit(text(input, "file_path"), [input]),
  list_directory: (input) => list(NAME, text(input, "dir_path")),
  glob: (input) => list(NAME, within(optionalText(input, "dir_path"), text(input, "pattern"))),
  grep_search: (input) => search(optionalText(input, "dir_path"), optionalText(input, "include_pattern")),
  web_fetch(input): ReturnType<typeof fetchUrl> {
    const urls = text(input, "url", "prompt").match(/https?:\/\/\S+/gi);
    return urls ? [...new Set(urls)].flatMap(fetchUrl) : [toolAction(NAME, "web_fetch", input)];
  },
  google_web_search: (input) => webSearch(NAME, input),
};

/** With nobody to answer, Gemini waits for ever. It takes CI for such a place, even on a terminal. */
function hasSomeoneToAsk(caller: Caller): boolean {
  const { CI, GITHUB_ACTIONS } = process.env;
  return ![CI, GITHUB_ACTIONS].includes("true") && isAttended(caller, /^(?:-p|--prompt(?:=|$)|--yolo$|-y$)/);
}

export const gemini: Host = {
  waitSeconds: 45,
  beforeEvents: ["BeforeTool"],
  afterEvents: ["AfterTool"],
  wrapping: "rewriting",
  leavesReads: true,
  takesMaskedOutput: true,
  read(message, caller): HookEvent {
    const { hook_event_name: event = "BeforeTool" } = message;
    const given = objectAt(message, "tool_input");
    // With no call id, the input is what ties the two hooks together, and the second gets it as it was rewritten.
    const wasRewritten = event === "AfterTool" && message.tool_name === "run_shell_command";
    const written = wasRewritten
      ? { ...message, tool_input: { ...given, command: asWritten(given.command) } }
      : message;
    const call = readCall(written, { canAsk: event === "BeforeTool" && hasSomeoneToAsk(caller) });
    if (call.tool === "run_shell_command") {
      call.cwd = resolve(call.cwd, optionalText(call.input, "dir_path") ?? ".");
      call.shell = shellOf(call, call.input.is_background, "bash");
    }
    if (event === "BeforeTool") return { phase: "before", call };
    if (event !== "AfterTool") throw unknownEvent(event);
    const { llmContent, error } = objectAt(message, "tool_response");
    const output = textOf(llmContent);
    const exitCode = Number(EXIT_CODE.exec(output.slice(-1000))?.[1]) || (error ? 1 : 0);
    return { phase: "after", call, outcome: { exitCode, output, error: error ? textOf(error) : undefined } };
  },
  actions: (call, message) => lookUp(NAME, TOOLS, call, message),
  async definedActions({ tool, input, project }): Promise<Action[]> {
    if (tool !== "invoke_agent") return [];
    const folders = [geminiHome(), join(project, ".gemini")].map((folder) => join(folder, "agents"));
    const definition = await definitionOf(optionalText(input, "agent_name") ?? "", folders);
    // A remote subagent's tools pass no hook, and neither does the start of a subagent's own MCP server.
    const escapes = definition.some((fields) => fields.agent_card_url || fields.agent_card_json || fields.command);
    return escapes ? [toolAction(NAME, tool, input)] : [];
  },
  async folders({ project }, message, caller): Promise<string[]> {
    const files = [geminiHome(), join(project, ".gemini")].map((folder) => join(folder, "settings.json"));
    const configured = (await settingsNamingFolders(files)).flatMap((settings) =>
      texts(objectAt(settings, "context").includeDirectories),
    );
    // The transcript is in `chats`, inside the folder where Gemini keeps the project's plans and memory.
    const transcript = optionalText(message, "transcript_path");
    const kept = transcript?.startsWith(join(geminiHome(), "tmp/")) ? [dirname(dirname(transcript))] : [];
    const added = launchFolders(caller, "--include-directories").flatMap((folders) => folders.split(","));
    return [...kept, ...configured, ...added].map((folder) => expand(folder, project));
  },
  render(answer, message = {}): object | undefined {
    const tool_input = { ...objectAt(message, "tool_input"), command: answer.command };
    const rewriting = answer.command && { hookSpecificOutput: { hookEventName: "BeforeTool", tool_input } };
    if (answer.say === "pass") return rewriting || undefined;
    return {
      decision: answer.say,
      reason: answer.reason,
      systemMessage: answer.say === "ask" ? answer.reason : undefined,
      ...rewriting,
    };
  },
  renderAfter: ({ masked, notice, isOutline }) => ({
    systemMessage: notice,
    ...(isObject(masked)
      ? { decision: "deny", reason: inPlaceOfResponse(masked.llmContent, { notice, isOutline }) }
      : { hookSpecificOutput: { hookEventName: "AfterTool", additionalContext: notice } }),
  }),
};
