import { afterTool, beforeTool, type Shown, type ToolUse } from "./bridge.ts";

interface ToolEvent extends Shown {
  toolName: string;
  toolCallId: string;
  input: Record<string, unknown>;
  isError?: boolean;
}

interface Context {
  cwd: string;
  hasUI: boolean;
  signal?: AbortSignal;
  sessionManager: { getSessionId(): string };
  ui: { confirm(title: string, message: string, options: { signal?: AbortSignal }): Promise<boolean> };
}

interface Api {
  on(name: string, handler: (event: ToolEvent, context: Context) => Promise<object | undefined>): void;
}

function useOf({ toolName, toolCallId, input }: ToolEvent, { cwd, hasUI, sessionManager }: Context): ToolUse {
  const session_id = sessionManager.getSessionId();
  return { session_id, cwd, tool_name: toolName, tool_use_id: toolCallId, tool_input: input, can_ask: hasUI };
}

export default function holdpoint(pi: Api): void {
  pi.on("tool_call", async (event, context) => {
    const { ui, signal } = context;
    const { say, reason = "", command } = await beforeTool(useOf(event, context), signal);
    if (say === "deny") return { block: true, reason };
    if (say === "ask" && !(await ui.confirm(`Allow this ${event.toolName} call?`, reason, { signal })))
      return { block: true, reason: `Your user said no, so this did not run. Do not try it another way. ${reason}` };
    if (command !== undefined) event.input.command = command;
    return undefined;
  });

  pi.on("tool_result", (event, context) => {
    const { content, structuredContent, isError } = event;
    const exitCode = Number(Object(structuredContent).exit_code) || (isError ? 1 : 0);
    return afterTool(useOf(event, context), { content, structuredContent }, exitCode);
  });
}
