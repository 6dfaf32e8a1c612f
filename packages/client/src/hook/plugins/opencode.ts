import { afterTool, beforeTool, type Shown, type ToolUse, wrapper } from "./bridge.ts";

type Fields = Record<string, unknown>;

interface Config {
  shell?: string;
  mcp?: Fields;
  permission?: Fields;
  agent?: Record<string, { permission?: Fields } | undefined>;
}

interface Tool {
  tool: string;
  sessionID: string;
  callID: string;
}

/** A part of a message. That of a tool has a state. */
interface Part extends Tool {
  state?: { status: string; input: Fields; error?: string };
}

/** OpenCode judges each command in a line. A last rule for the one that Holdpoint adds leaves the verdict to the rest. */
function allowWrapper({ permission, agent = {} }: Config, start: string): void {
  for (const rules of [permission, ...Object.values(agent).map((each) => each?.permission)]) {
    const rule = rules?.bash ?? rules?.["*"];
    // Where every command is denied, a rule would bring the tool back into the model's view.
    if (rules && rule && rule !== "deny") rules["bash*"] = { [`${start} *`]: "allow" };
  }
}

/** A model that saw the added line in its earlier calls would copy it. */
function asWritten(input: Fields): Fields {
  const [start, command] = [wrapper(), input?.command];
  const isWrapped = start && typeof command === "string" && command.startsWith(start);
  return isWrapped ? { ...input, command: command.slice(command.indexOf("\n") + 1) } : input;
}

/** OpenCode names an MCP tool by its server and its own name, with `_` between them. */
function mcpToolOf(name: string, { mcp = {} }: Config): ToolUse["mcp_context"] {
  const [server_name] = Object.keys(mcp)
    .filter((server) => name.startsWith(`${server.replace(/[^\w-]/g, "_")}_`))
    .sort((a, b) => b.length - a.length);
  return server_name ? { server_name, tool_name: name.slice(server_name.length + 1) } : undefined;
}

export async function holdpoint({ directory }: { directory: string }): Promise<object> {
  let config: Config = {};
  /** The error that the model is shown for each call that failed. */
  const errors = new Map<string, Promise<string | undefined>>();

  const keyOf = ({ sessionID, callID }: Tool): string => `${sessionID} ${callID}`;
  const useOf = ({ tool, sessionID, callID }: Tool, tool_input: Fields): ToolUse => ({
    ...{ session_id: sessionID, cwd: directory, tool_name: tool, tool_use_id: callID, tool_input },
    mcp_context: mcpToolOf(tool, config),
    shell: config.shell ?? process.env.SHELL,
  });

  /** `tool.execute.after` is not called for a tool that throws. */
  async function noteFailure(part: Part | undefined): Promise<string | undefined> {
    if (part?.state?.status !== "error") return undefined;
    const { input, error = "" } = part.state;
    const key = `${keyOf(part)} ${error}`;
    const shown = errors.get(key) ?? afterTool(useOf(part, input), { output: error }, 1).then(({ output }) => output);
    errors.set(key, shown);
    return shown;
  }

  return {
    async config(given: Config): Promise<void> {
      config = given;
      const start = wrapper();
      if (start) allowWrapper(given, start);
    },
    async "tool.execute.before"(tool: Tool, { args }: { args: Fields }): Promise<void> {
      const { say, reason, command } = await beforeTool(useOf(tool, args));
      if (say === "deny" || say === "ask") {
        errors.set(`${keyOf(tool)} ${reason}`, Promise.resolve(reason));
        throw new Error(reason);
      }
      if (command !== undefined) args.command = command;
    },
    async "tool.execute.after"(tool: Tool & { args: Fields }, result?: Shown & Fields): Promise<void> {
      const { output, content, structuredContent, metadata } = result ?? {};
      const exitCode = Number(Object(metadata).exit) || (result?.isError ? 1 : 0);
      Object.assign(
        result ?? {},
        await afterTool(useOf(tool, tool.args), { output, content, structuredContent }, exitCode),
      );
    },
    async event({ event }: { event: { properties?: { part?: Part } } }): Promise<void> {
      await noteFailure(event.properties?.part);
    },
    async "experimental.chat.messages.transform"(_: unknown, all: { messages: { parts: Part[] }[] }): Promise<void> {
      for (const part of all.messages.flatMap(({ parts }) => parts)) {
        if (!part.state) continue;
        part.state = { ...part.state, input: asWritten(part.state.input), error: await noteFailure(part) };
      }
    },
  };
}
