import { basename, join, resolve } from "node:path";
import { textOf } from "../../outcome.ts";
import { inert, lookUp, read, shell, type Tools } from "../actions.ts";
import {
  exitCodeIn,
  inPlaceOfResponse,
  objectAt,
  optionalText,
  readCall,
  shellOf,
  text,
  unknownEvent,
} from "../fields.ts";
import { expand, hostHome, launchFolder, launchFolders } from "../folders.ts";
import type { Call, Fields, HookEvent, Host } from "../host.ts";
import { patchActions } from "../patch.ts";
import { renderPermission } from "./claude-code.ts";
import { isOnlyAPatch, readingsOf } from "./codex-patches.ts";
import { argumentsOfCall, exitCodeOfCall, hidesWorkdir, sessionFolder } from "./codex-transcript.ts";

/** An interpreter that ends the line with no script. A bare shell needs no entry, since it is opaque already. */
const OPENS_A_PROMPT =
  /(?:^|[;&]|\b(?:exec|env|run))\s*(?:[\w./-]*\/)?(?:i?python[\d.]*|node|deno|irb|ruby|perl|php|lua|R)(?: +(?:-[iquaB]+|--interactive))*$/;

const REMOTE = { isRemote: true, needsPerson: "Its files are on another machine, where Holdpoint cannot see them." };

const TOOLS: Tools = {
  ...inert(`update_plan request_user_input spawn_agent wait_agent send_input send_message resume_agent close_agent
    list_agents tool_search list_mcp_resources list_mcp_resource_templates get_goal create_goal update_goal followup_task
    request_user_input_async send_message_to_user_async interrupt_agent stop_agent list_agent_models new_context
    get_context_remaining curr_time sleep wait_for_environment list_available_plugins_to_install`),
  Bash: (input) => readingsOf(text(input, "command")).flatMap(shell),
  apply_patch: (input) => patchActions(text(input, "command", "input", "patch")),
  view_image: (input) => read(text(input, "path")),
};

/** Where and how a shell command really runs. */
function shellCall(call: Call, { tool_use_id }: Fields, transcript: string | undefined): Call {
  const given = argumentsOfCall(transcript, tool_use_id);
  const hidden = call.cwd === call.project && hidesWorkdir(transcript);
  const doubts = [
    OPENS_A_PROMPT.test(String(call.input.command).trim().slice(-200)) &&
      "It opens a prompt, and Codex does not show Holdpoint what is then typed into it.",
    hidden && !given && "This Codex does not say in which folder the command runs. Update it to 0.166 or later.",
    !/^(?:ba|da|z)?sh$/.test(basename(optionalText(given ?? {}, "shell") ?? "sh")) &&
      "It runs in a shell whose language Holdpoint does not read.",
  ];
  const staysAsWritten = call.isRemote || isOnlyAPatch(String(call.input.command));
  return {
    ...call,
    shell: staysAsWritten ? undefined : shellOf(call, false, optionalText(given ?? {}, "shell")),
    cwd: hidden ? resolve(call.cwd, optionalText(given ?? {}, "workdir") ?? ".") : call.cwd,
    needsPerson: doubts.find((doubt) => doubt !== false) ?? call.needsPerson,
  };
}

export const codex: Host = {
  waitSeconds: 300,
  beforeEvents: ["PreToolUse"],
  afterEvents: ["PostToolUse"],
  wrapping: "rewriting",
  takesMaskedOutput: true,
  read(message, caller): HookEvent {
    const { hook_event_name: event = "PreToolUse" } = message;
    const transcript = optionalText(message, "transcript_path");
    const project = sessionFolder(transcript) ?? launchFolder(caller, "codex");
    const call = { ...readCall(message, { project }), ...(message.tool_target_is_remote === true && REMOTE) };
    if (event === "PreToolUse") {
      const phase = message.review_only === true ? "review" : "before";
      return { phase, call: call.tool === "Bash" ? shellCall(call, message, transcript) : call };
    }
    if (event !== "PostToolUse") throw unknownEvent(event);
    const output = textOf(message.tool_response);
    const exitCode =
      exitCodeOfCall(transcript, message.tool_use_id) ??
      (objectAt(message, "tool_response").isError ? 1 : exitCodeIn(output)) ??
      0;
    return { phase: "after", call, outcome: { exitCode, output } };
  },
  actions: (call, message) => lookUp("codex", TOOLS, call, message),
  folders: async ({ project }, _message, caller) =>
    [join(hostHome("CODEX_HOME", ".codex"), "memories"), ...launchFolders(caller, "--add-dir")].map((folder) =>
      expand(folder, project),
    ),
  render(answer): object | undefined {
    // Codex takes a changed input only with `allow`, which skips none of its prompts, and a bare `allow` for a failure.
    if (answer.command === undefined) return answer.say === "allow" ? undefined : renderPermission(answer);
    const updatedInput = { command: answer.command };
    return { hookSpecificOutput: { hookEventName: "PreToolUse", permissionDecision: "allow", updatedInput } };
  },
  renderAfter: ({ masked, notice, isOutline }) => ({
    systemMessage: notice,
    ...(masked === undefined
      ? { hookSpecificOutput: { hookEventName: "PostToolUse", additionalContext: notice } }
      : { decision: "block", reason: inPlaceOfResponse(masked, { notice, isOutline }) }),
  }),
};
