// Runs inside a host that takes plugins and no hook commands. It stands alone, since a host goes on without a plugin
// that fails to load: with Holdpoint gone, this must still be there to deny.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";

/** `install` writes these above the plugin's code. */
export interface PluginSettings {
  command: string[];
  seconds: { before: number; after: number };
  /** How each wrapped command starts, if commands are wrapped. */
  wrapper?: string;
}
declare const HOLDPOINT: PluginSettings;

export interface ToolUse {
  session_id: string;
  cwd: string;
  tool_name: string;
  tool_use_id: string;
  tool_input: Record<string, unknown>;
  mcp_context?: { server_name: string; tool_name: string };
  can_ask?: boolean;
  shell?: string;
}

/** What the model is shown of a tool's result. */
export interface Shown {
  output?: string;
  content?: object[];
  structuredContent?: unknown;
}

export interface Reply {
  say: "pass" | "allow" | "ask" | "deny";
  reason?: string;
  command?: string;
}

export interface LateReply {
  masked?: Shown;
  /** Takes the place of the whole result. */
  instead?: string;
  notice?: string;
}

export function wrapper(): string | undefined {
  return HOLDPOINT.wrapper;
}

async function askHook(message: object, seconds: number, signal?: AbortSignal): Promise<string> {
  const [program = "", ...args] = HOLDPOINT.command;
  const input = JSON.stringify(message);
  const child = spawn(program, args, { signal });
  child.stdin.on("error", () => {}).end(input);
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<never>((_, reject) => {
    timer = setTimeout(() => {
      child.kill("SIGKILL");
      reject(new Error(`It gave no answer in ${seconds} seconds.`));
    }, seconds * 1000);
  });
  const ended = Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
  const [output, complaint, [code]] = await Promise.race([ended, late]).finally(() => clearTimeout(timer));
  if (code !== 0) throw new Error(complaint.trim().slice(0, 500));
  return output;
}

const failed = (what: string, error: unknown): string =>
  `The Holdpoint hook failed, so ${what}. Run holdpoint doctor. ${error instanceof Error ? error.message : error}`;

/** Anything but a clear answer is a denial. */
export async function beforeTool(use: ToolUse, signal?: AbortSignal): Promise<Reply> {
  try {
    const message = { hook_event_name: "PreToolUse", ...use };
    const reply: Reply = JSON.parse(await askHook(message, HOLDPOINT.seconds.before, signal));
    if (!["pass", "allow", "ask", "deny"].includes(reply.say)) throw new Error("Its answer was not understood.");
    return reply;
  } catch (error) {
    return { say: "deny", reason: failed("this did not run", error) };
  }
}

function withText({ output, content, ...rest }: Shown, added: string): Shown {
  return content
    ? { ...rest, output, content: [...content, { type: "text", text: added }] }
    : { ...rest, output: output ? `${output}\n${added}` : added };
}

/** What the model may be shown. A result that was not searched for secrets is withheld. */
export async function afterTool(use: ToolUse, shown: Shown, exit_code: number): Promise<Shown> {
  const message = { hook_event_name: "PostToolUse", ...use, exit_code, tool_response: shown };
  const { masked, instead, notice } = await askHook(message, HOLDPOINT.seconds.after)
    .then((output): LateReply => JSON.parse(output || "{}"))
    .catch((error): LateReply => ({ instead: failed("the result of this tool, which ran, is not shown", error) }));
  if (instead) return withText({ content: shown.content && [], structuredContent: undefined }, instead);
  return notice ? withText(masked ?? shown, notice) : (masked ?? shown);
}
