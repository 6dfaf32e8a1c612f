import { dirname, join } from "node:path";
import { textOf } from "../../outcome.ts";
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
import { exitCodeIn, objectAt, optionalText, readCall, text, texts, unknownEvent } from "../fields.ts";
import { expand, hostHome, launchFolders, settingsNamingFolders } from "../folders.ts";
import type { Answer, Fields, HookEvent, Host } from "../host.ts";

const NAME = "claude-code";

/** In the other modes nobody is expected to be watching, or something other than a person answers prompts. */
const PROMPTING_MODES = ["default", "acceptEdits", "plan"];

const TOOLS: Tools = {
  ...inert(`Agent Task TodoWrite TaskCreate TaskGet TaskUpdate TaskList TaskOutput TaskStop BashOutput KillShell Skill
    AskUserQuestion EnterPlanMode ExitPlanMode ToolSearch ListMcpResourcesTool ReportFindings CronList ScheduleWakeup
    ReadNotifications SendMessage StructuredOutput`),
  Bash: (input) => shell(text(input, "command")),
  Monitor: (input) => (input.command ? shell(text(input, "command")) : [toolAction(NAME, "Monitor", input)]),
  // Read as a POSIX command line, it could seem harmless when it is not.
  PowerShell: (input) => shell(`pwsh -Command '${text(input, "command").replaceAll("'", "'\\''")}'`),
  Read: (input) => read(text(input, "file_path")),
  Write: (input) => write(text(input, "file_path"), input.content),
  Edit: (input) => edit(text(input, "file_path"), [input]),
  MultiEdit: (input) => edit(text(input, "file_path"), [input.edits].flat().filter(isObject)),
  NotebookEdit: (input) => write(text(input, "notebook_path"), input.new_source),
  Glob: (input) => list(NAME, within(optionalText(input, "path"), text(input, "pattern"))),
  Grep: (input) => search(optionalText(input, "path"), optionalText(input, "glob")),
  WebFetch: (input) => fetchUrl(text(input, "url")),
  WebSearch: (input) => webSearch(NAME, input),
};

export function renderPermission(answer: Answer): object | undefined {
  if (answer.say === "pass") return undefined;
  const decision = { permissionDecision: answer.say, permissionDecisionReason: answer.reason };
  return { hookSpecificOutput: { hookEventName: "PreToolUse", ...decision } };
}

function readEvent(message: Fields): HookEvent {
  const { hook_event_name: event = "PreToolUse", permission_mode: mode = "default" } = message;
  if (event === "DirectoryAdded") {
    return { phase: "folder-added", session: text(message, "session_id"), folder: text(message, "directory") };
  }
  const call = readCall(message, {
    project: process.env.CLAUDE_PROJECT_DIR,
    canAsk: PROMPTING_MODES.includes(String(mode)),
  });
  if (event === "PreToolUse") return { phase: "before", call };
  if (event === "PostToolUse")
    return { phase: "after", call, outcome: { exitCode: 0, output: textOf(message.tool_response) } };
  if (event !== "PostToolUseFailure") throw unknownEvent(event);
  const error = textOf(message.error);
  return { phase: "after", call, outcome: { exitCode: exitCodeIn(error) || 1, error } };
}

export const claudeCode: Host = {
  waitSeconds: 300,
  afterEvents: ["PostToolUse", "PostToolUseFailure", "DirectoryAdded"],
  read: readEvent,
  actions: (call, message) => lookUp(NAME, TOOLS, call, message),
  async folders({ project, session }, message, caller): Promise<string[]> {
    const home = hostHome("CLAUDE_CONFIG_DIR", ".claude");
    const files = ["settings.json", "settings.local.json"].map((name) => join(project, ".claude", name));
    const configured = (await settingsNamingFolders([join(home, "settings.json"), ...files])).flatMap((settings) => [
      ...texts(objectAt(settings, "permissions").additionalDirectories),
      ...texts([settings.plansDirectory, settings.autoMemoryDirectory]),
    ]);
    // Beside the transcript are the project's memory, and this session's long tool results.
    const transcript = optionalText(message, "transcript_path");
    const kept = transcript ? dirname(transcript) : join(home, "projects", project.replace(/[^A-Za-z0-9]/g, "-"));
    const own = [join(home, "plans"), ...texts(["memory", session]).map((name) => join(kept, name))];
    return [...own, ...configured, ...launchFolders(caller, "--add-dir")].map((folder) => expand(folder, project));
  },
  render: renderPermission,
};
