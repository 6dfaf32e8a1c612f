import { dirname, join } from "node:path";
import type { Action } from "#protocol";
import { textOf } from "../../outcome.ts";
import { isObject } from "../../state.ts";
import { toolAction } from "../../tool-action.ts";
import {
  edit,
  fetchUrl,
  inert,
  list,
  lookUp,
  powerShell,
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
import { exitCodeIn, objectAt, optionalText, readCall, shellOf, text, texts, unknownEvent } from "../fields.ts";
import { expand, hostHome, launchFolders, settingsNamingFolders } from "../folders.ts";
import type { Answer, Call, Fields, HookEvent, Host } from "../host.ts";

const NAME = "claude-code";

/** In the other modes nobody is expected to be watching, or something other than a person answers prompts. */
const PROMPTING_MODES = ["default", "acceptEdits", "plan"];

/** Fires for a command in the text of a skill or slash command, whoever loads it. Nobody can be prompted then. */
const SKILL_COMMAND = "PreSkillShellCommand";

/** How another session is addressed, unlike an agent of this one. It may run with no hook. */
const OTHER_SESSION = /^\s*(?:\w+:|(?:session|cse)_)|\]\s*$/;

const subagent: Tools[string] = (input, { tool }) =>
  (input.isolation ?? "worktree") === "worktree" ? [] : [toolAction(NAME, tool, input)];

const TOOLS: Tools = {
  ...inert(`TodoWrite TaskCreate TaskGet TaskUpdate TaskList TaskOutput TaskStop BashOutput KillShell Skill
    AskUserQuestion EnterPlanMode ExitPlanMode ToolSearch ListMcpResourcesTool ReportFindings CronList ScheduleWakeup
    ReadNotifications StructuredOutput EnterWorktree RefreshMcpTools WaitForMcpServers ListAgents SubagentHandback
    SendUserMessage PushNotification CronDelete ProposeGoal propose_skills OfferChromeSetup ShowOnboardingRolePicker`),
  // Without `discard_changes`, it refuses to remove a worktree that has uncommitted files or unmerged commits.
  ExitWorktree: (input, { tool }) => (input.discard_changes ? [toolAction(NAME, tool, input)] : []),
  // A durable job goes on to prompt later sessions.
  CronCreate: (input, { tool }) => (input.durable ? [toolAction(NAME, tool, input)] : []),
  RemoteTrigger: (input, { tool }) =>
    /^(?:list|get|list_runs|get_run_log)$/.test(String(input.action)) ? [] : [toolAction(NAME, tool, input)],
  LSP: (input) => read(optionalText(input, "filePath") ?? "."),
  Agent: subagent,
  Task: subagent,
  SendMessage: (input) => (OTHER_SESSION.test(String(input.to)) ? [toolAction(NAME, "SendMessage", input)] : []),
  Bash: (input) => shell(text(input, "command")),
  Monitor: (input) => (input.command ? shell(text(input, "command")) : [toolAction(NAME, "Monitor", input)]),
  PowerShell: (input) => powerShell(text(input, "command")),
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

export function renderPermission(answer: Answer, message?: Fields): object | undefined {
  if (answer.say === "pass") return undefined;
  const decision = { permissionDecision: answer.say, permissionDecisionReason: answer.reason };
  const hookEventName = message?.hook_event_name === SKILL_COMMAND ? SKILL_COMMAND : "PreToolUse";
  return { hookSpecificOutput: { hookEventName, ...decision } };
}

/** The hooks and MCP servers that a skill or subagent brings, and a subagent that is defined to run remotely. */
async function definedActions({ tool, input, project, cwd }: Call): Promise<Action[]> {
  if (!["Skill", "Agent", "Task"].includes(tool)) return [];
  const name = optionalText(input, tool === "Skill" ? "skill" : "subagent_type");
  const roots = [hostHome("CLAUDE_CONFIG_DIR", ".claude"), join(project, ".claude"), join(cwd, ".claude")];
  const folders = (tool === "Skill" ? ["skills", "commands"] : ["agents"]).flatMap((kind) =>
    roots.map((root) => join(root, kind)),
  );
  return (name ? await definitionOf(name, folders) : []).flatMap(({ command, args, isolation }) => {
    if (isolation === "remote" && !input.isolation) return [toolAction(NAME, tool, { ...input, isolation })];
    if (typeof command !== "string") return [];
    const line = [command, ...texts(args).map(quoted)].join(" ");
    return shell(line.includes("CLAUDE_PROJECT_DIR") ? `CLAUDE_PROJECT_DIR=${quoted(project)}; ${line}` : line);
  });
}

function readEvent(message: Fields): HookEvent {
  const { hook_event_name: event = "PreToolUse", permission_mode: mode = "default" } = message;
  if (event === "DirectoryAdded") {
    return { phase: "folder-added", session: text(message, "session_id"), folder: text(message, "directory") };
  }
  const call = readCall(message, {
    project: process.env.CLAUDE_PROJECT_DIR,
    canAsk: event !== SKILL_COMMAND && PROMPTING_MODES.includes(String(mode)),
  });
  if (event === "PreToolUse" || event === SKILL_COMMAND) {
    const isShell = call.tool === "Bash" || (call.tool === "Monitor" && call.input.command);
    const shell = isShell ? shellOf(call, call.input.run_in_background || call.tool === "Monitor") : undefined;
    return { phase: "before", call: { ...call, shell } };
  }
  if (event === "PostToolUse")
    return { phase: "after", call, outcome: { exitCode: 0, output: textOf(message.tool_response) } };
  if (event !== "PostToolUseFailure") throw unknownEvent(event);
  const error = textOf(message.error);
  return { phase: "after", call, outcome: { exitCode: exitCodeIn(error) || 1, error } };
}

export const claudeCode: Host = {
  waitSeconds: 300,
  beforeEvents: ["PreToolUse", SKILL_COMMAND],
  afterEvents: ["PostToolUse", "PostToolUseFailure", "DirectoryAdded"],
  wrapping: "prefix",
  takesMaskedOutput: true,
  read: readEvent,
  actions: (call, message) => lookUp(NAME, TOOLS, call, message),
  definedActions,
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
  renderAfter: ({ masked, notice }, { hook_event_name: hookEventName }) => ({
    systemMessage: notice,
    hookSpecificOutput: { hookEventName, additionalContext: notice, updatedToolOutput: masked },
  }),
};
