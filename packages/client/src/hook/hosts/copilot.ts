// Copilot CLI has two dialects. This is the one of its capitalised events, in which it also calls Claude Code's hooks.
import { join } from "node:path";
import type { Action } from "#protocol";
import { textOf } from "../../outcome.ts";
import { commandToRun, withoutWrapper } from "../../shell/rewrite.ts";
import { isObject, parseObject, readText } from "../../state.ts";
import { toolAction } from "../../tool-action.ts";
import {
  edit,
  fetchUrl,
  inert,
  list,
  lookUp,
  quoted,
  read,
  search,
  shell,
  type Tools,
  webSearch,
  within,
  write,
} from "../actions.ts";
import { definitionOf } from "../definitions.ts";
import { inPlaceOfResponse, objectAt, optionalText, readCall, shellOf, text, texts, unknownEvent } from "../fields.ts";
import { copilotHome, expand, isAttended, launchFolders } from "../folders.ts";
import type { Call, Fields, HookEvent, Host } from "../host.ts";
import { patchActions } from "../patch.ts";

const NAME = "copilot";

const EXIT_CODE = /<shellId: [^\n]* completed with exit code (-?\d{1,9})>\s*$/;
const UNATTENDED = /^(?:-p|--prompt(?:=|$)|--autopilot$|--acp$)/;

function searched({ paths, path }: Fields): string[] {
  const named = [...texts(paths), ...texts(path)];
  return named.length > 0 ? named : ["."];
}

const SQL_TEXT = /'[^']*'?|"([^"]*)"?|`([^`]*)`?|\[([^\]]*)\]?|--.*|\/\*[\s\S]*?(?:\*\/|$)/g;
/** Without strings and comments, since a to-do may say "attach". Quoted names stay. */
const sqlWords = ({ query }: Fields): string => String(query).replace(SQL_TEXT, " $1$2$3 ");

/** The session's own database, unless a statement reaches for a file. */
const ownDatabase: Tools[string] = (input) =>
  /\b(?:attach|vacuum|load_extension)\b/i.test(sqlWords(input))
    ? shell(`sqlite3 :memory: ${quoted(text(input, "query"))}`)
    : [];

const TOOLS: Tools = {
  ...inert(`AskUserQuestion TodoWrite Agent Task skill report_intent task_complete exit_plan_mode read_bash stop_bash
    list_bash read_agent write_agent list_agents fetch_copilot_cli_documentation`),
  sql: ownDatabase,
  session_store_sql: ownDatabase,
  Bash: (input) => shell(text(input, "command")),
  Read: (input) => read(text(input, "path")),
  Write: (input) => write(text(input, "path"), input.file_text),
  Edit: (input) =>
    edit(text(input, "path"), [{ old_string: input.old_str, new_string: input.new_str ?? input.file_text }]),
  apply_patch: (input) => patchActions(text(input, "patch")),
  Grep: (input) => searched(input).flatMap((path) => search(path, optionalText(input, "glob"))),
  Glob: (input) => searched(input).flatMap((path) => list(NAME, within(path, text(input, "pattern")))),
  WebFetch: (input) => fetchUrl(text(input, "url")),
  WebSearch: (input) => webSearch(NAME, input),
};

/** Copilot names an MCP tool by its server and its own name, with `-` between them. Either may hold more of those. */
function mcpName(tool: string, project: string): string {
  const files = [join(copilotHome(), "mcp-config.json"), join(project, ".mcp.json"), join(project, ".github/mcp.json")];
  const [server] = files
    .flatMap((file) => Object.keys(objectAt(parseObject(readText(file) ?? "") ?? {}, "mcpServers")))
    .concat("github-mcp-server")
    .filter((name) => tool.startsWith(`${name}-`))
    .sort((a, b) => b.length - a.length);
  return server ? `mcp__${server}__${tool.slice(server.length + 1)}` : tool;
}

function callIn(message: Fields, canAsk: boolean): Call {
  const { tool_name, tool_input } = message;
  const own = { project: process.env.COPILOT_PROJECT_DIR, canAsk };
  if (tool_name === "Edit" && typeof tool_input === "string")
    return readCall({ ...message, tool_name: "apply_patch", tool_input: { patch: tool_input } }, own);
  const call = readCall(message, own);
  if (call.tool.includes("-")) return { ...call, tool: mcpName(call.tool, call.project) };
  if (/sql$/.test(call.tool) && /\battach\b/i.test(sqlWords(call.input)))
    return { ...call, needsPerson: "Once a file is attached, later statements could change it unasked." };
  if (call.tool !== "Bash") return call;
  // With no call id, the command is what ties the hooks together, and each later one gets it as it was rewritten.
  const input = withoutWrapper(call.input);
  const written = readCall({ ...message, tool_input: input, tool_use_id: `Bash ${input.command}` }, own);
  return { ...written, shell: shellOf(written, input.mode === "async", "bash") };
}

export const copilot: Host = {
  waitSeconds: 300,
  beforeEvents: ["PreToolUse"],
  afterEvents: ["PostToolUse", "PostToolUseFailure"],
  // Plain reads too: Copilot hands the model the output of a command that ends late, and calls no hook for it.
  wrapping: "rewriting",
  checksPaths: true,
  takesMaskedOutput: true,
  responseField: "tool_result",
  read(message, caller): HookEvent {
    const { hook_event_name: event = "PreToolUse" } = message;
    const call = callIn(message, event === "PreToolUse" && isAttended(caller, UNATTENDED));
    if (event === "PreToolUse") return { phase: "before", call };
    if (event === "PostToolUseFailure")
      return { phase: "after", call, outcome: { exitCode: 1, error: textOf(message.error) } };
    if (event !== "PostToolUse") throw unknownEvent(event);
    const output = textOf(objectAt(message, "tool_result").text_result_for_llm);
    const code = call.shell && EXIT_CODE.exec(output.slice(-1000))?.[1];
    // Copilot stops waiting for a slow command, and leaves it running.
    if (call.shell && !code) call.shell.inBackground = true;
    return { phase: "after", call, outcome: { exitCode: Number(code) || 0, output } };
  },
  actions: (call, message) => lookUp(NAME, TOOLS, call, message),
  async definedActions({ tool, input, project }): Promise<Action[]> {
    const name = /^(?:Agent|Task)$/.test(tool) && optionalText(input, "agent_type");
    if (!name) return [];
    const folders = [copilotHome(), join(project, ".github"), join(project, ".claude")].map((at) => join(at, "agents"));
    const definition = [...(await definitionOf(name, folders)), ...(await definitionOf(`${name}.agent`, folders))];
    // The start of a subagent's own MCP server passes no hook.
    return definition.some(({ command }) => command) ? [toolAction(NAME, tool, input)] : [];
  },
  async folders({ project, session }, _message, caller): Promise<string[]> {
    // Not the session's whole folder, in which Copilot writes its own log during every call.
    const plans = session
      ? ["plan.md", "files"].map((name) => join(copilotHome(), "session-state", session, name))
      : [];
    return [...plans, ...launchFolders(caller, "--add-dir")].map((folder) => expand(folder, project));
  },
  render(answer, message = {}): object | undefined {
    const input = objectAt(message, "tool_input");
    const command = message.tool_name === "Bash" ? commandToRun(answer, input) : undefined;
    const rewriting = command === undefined ? undefined : { modifiedArgs: { ...input, command } };
    if (answer.say === "pass" || answer.say === "allow") return rewriting;
    return { permissionDecision: answer.say, permissionDecisionReason: answer.reason, ...rewriting };
  },
  renderAfter({ masked, notice, isOutline }): object {
    if (!isObject(masked)) return { additionalContext: notice };
    const shown = masked.text_result_for_llm;
    const textResultForLlm = isOutline ? inPlaceOfResponse(shown, { isOutline }) : shown;
    return { modifiedResult: { resultType: "success", textResultForLlm }, additionalContext: notice };
  },
};
