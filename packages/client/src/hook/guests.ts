// Cursor and Copilot CLI also run the hooks in Claude Code's settings, and each speaks to them in its own dialect.
import { optionalText } from "./fields.ts";
import type { Call, Fields } from "./host.ts";
import { HOSTS } from "./hosts.ts";
import { rememberAnswering, takeAnswering } from "./memory.ts";
import { deciderArguments, type HookOptions } from "./options.ts";

/** Claude Code may run inside Copilot and inherit its variables, but gives each call an id and no time. */
function isFromCopilot({ timestamp, tool_use_id }: Fields): boolean {
  return Boolean(process.env.COPILOT_PROJECT_DIR) && typeof timestamp === "string" && tool_use_id === undefined;
}

/** Another host's messages to Claude Code's hook are answered as that host's own hook would answer them. */
export function optionsFor(installed: HookOptions, message: Fields = {}): HookOptions {
  if (installed.host !== "claude-code") return installed;
  if (isFromCopilot(message)) return { ...installed, host: "copilot" };
  const { beforeEvents, afterEvents } = HOSTS.cursor;
  if (![...beforeEvents, ...afterEvents].includes(String(message.hook_event_name))) return installed;
  return { ...installed, host: "cursor", wrap: false, sandbox: undefined, gate: false };
}

/** Whether Holdpoint's other hook answers this very event, under the same policy. If not, this one is noted as doing so. */
export async function isLeftToOtherHook(
  installed: HookOptions,
  { host, state }: HookOptions,
  call: Call,
  message: Fields,
): Promise<boolean> {
  const event = optionalText(message, "hook_event_name") ?? "";
  const decider = deciderArguments(installed).join(" ");
  if (host === "cursor" && installed.host !== host)
    return (await import("./cursor-guest.ts")).isLeftToCursorHook(installed, call, event);
  if (host === "cursor") rememberAnswering(state, host, `${event} ${call.key}`, decider);
  if (host !== "copilot") return false;
  // Copilot runs its hooks in turn, and gives all the same time, so the first answers.
  const key = `${event} ${message.timestamp} ${call.key}`;
  if (takeAnswering(state, installed.host === host ? "claude-code" : host, key) === decider) return true;
  rememberAnswering(state, installed.host, key, decider);
  return false;
}
