// How Holdpoint's own plugins, in plugins/, talk to the hook. A host that has one adds only its tools and folders.
import { resolve } from "node:path";
import { textOf } from "../outcome.ts";
import { commandToRun, withoutWrapper } from "../shell/rewrite.ts";
import { inPlaceOfResponse, objectAt, optionalText, readCall, shellOf, unknownEvent } from "./fields.ts";
import type { HookEvent, Host } from "./host.ts";
import type { LateReply, Reply } from "./plugins/bridge.ts";

/** `folderArgument` is where its `bash` tool takes a folder to run in. */
export function pluginDialect(folderArgument?: string): Omit<Host, "actions" | "folders"> {
  return {
    waitSeconds: 300,
    beforeEvents: ["PreToolUse"],
    afterEvents: ["PostToolUse"],
    wrapping: "rewriting",
    takesMaskedOutput: true,
    read(message): HookEvent {
      const { hook_event_name: event = "PreToolUse" } = message;
      const call = readCall(message, { canAsk: message.can_ask === true });
      if (event === "PostToolUse") {
        const exitCode = Math.trunc(Number(message.exit_code)) || 0;
        return { phase: "after", call, outcome: { exitCode, output: textOf(message.tool_response) } };
      }
      if (event !== "PreToolUse") throw unknownEvent(event);
      if (call.tool === "bash") {
        call.input = withoutWrapper(call.input);
        call.cwd = resolve(call.cwd, (folderArgument && optionalText(call.input, folderArgument)) || ".");
        call.shell = shellOf(call, false, optionalText(message, "shell") ?? "bash");
      }
      return { phase: "before", call };
    },
    render: (answer, message = {}): Reply => ({
      ...answer,
      command: message.tool_name === "bash" ? commandToRun(answer, objectAt(message, "tool_input")) : undefined,
    }),
    renderAfter: ({ masked, notice, isOutline }): LateReply =>
      isOutline
        ? { instead: inPlaceOfResponse(masked, { notice, isOutline }) }
        : { masked: masked as LateReply["masked"], notice },
  };
}
