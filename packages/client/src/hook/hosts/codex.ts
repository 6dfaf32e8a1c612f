import { join } from "node:path";
import { textOf } from "../../outcome.ts";
import { inert, lookUp, read, shell, type Tools } from "../actions.ts";
import { exitCodeIn, objectAt, optionalText, readCall, text, unknownEvent } from "../fields.ts";
import { expand, hostHome, launchFolder, launchFolders } from "../folders.ts";
import type { HookEvent, Host } from "../host.ts";
import { patchActions } from "../patch.ts";
import { renderPermission } from "./claude-code.ts";
import { exitCodeOfCall, sessionFolder } from "./codex-transcript.ts";

/** An interpreter that ends the line with no script. A bare shell needs no entry, since it is opaque already. */
const OPENS_A_PROMPT =
  /(?:^|[;&]|\b(?:exec|env|run))\s*(?:[\w./-]*\/)?(?:i?python[\d.]*|node|deno|irb|ruby|perl|php|lua|R)(?: +(?:-[iquaB]+|--interactive))*$/;

const TOOLS: Tools = {
  ...inert(`update_plan request_user_input spawn_agent wait_agent send_input send_message resume_agent close_agent
    list_agents tool_search list_mcp_resources list_mcp_resource_templates get_goal create_goal update_goal`),
  Bash: (input) => shell(text(input, "command")),
  apply_patch: (input) => patchActions(text(input, "command", "input", "patch")),
  view_image: (input) => read(text(input, "path")),
};

export const codex: Host = {
  waitSeconds: 300,
  afterEvents: ["PostToolUse"],
  read(message, caller): HookEvent {
    const { hook_event_name: event = "PreToolUse" } = message;
    const transcript = optionalText(message, "transcript_path");
    const call = readCall(message, { project: sessionFolder(transcript) ?? launchFolder(caller, "codex") });
    if (call.tool === "Bash" && OPENS_A_PROMPT.test(String(call.input.command).trim().slice(-200))) {
      call.needsPerson = "It opens a prompt, and Codex does not show Holdpoint what is then typed into it.";
    }
    if (event === "PreToolUse") return { phase: "before", call };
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
  // Codex takes a bare `allow` for a failed hook.
  render: (answer) => (answer.say === "allow" ? undefined : renderPermission(answer)),
};
