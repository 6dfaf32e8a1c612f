import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import { ifPresent, parseObject } from "../../state.ts";
import { objectAt, optionalText } from "../fields.ts";
import type { Fields } from "../host.ts";

// Codex leaves things out of its hook messages that its transcript has.

const WINDOW_BYTES = 256 * 1024;

function readWindow(path: string | undefined, side: "start" | "end"): string {
  const file = path === undefined ? undefined : ifPresent(() => openSync(path, "r"));
  if (file === undefined) return "";
  try {
    const { size } = fstatSync(file);
    const buffer = Buffer.allocUnsafe(Math.min(size, WINDOW_BYTES));
    return buffer.toString(
      "utf8",
      0,
      readSync(file, buffer, 0, buffer.length, side === "start" ? 0 : size - buffer.length),
    );
  } finally {
    closeSync(file);
  }
}

/** The payloads of the entries of one type that mention `mark`, latest first. */
function payloads(text: string, type: string, mark = `"${type}"`): Fields[] {
  const entries = text
    .split("\n")
    .filter((line) => line.includes(mark))
    .map((line) => parseObject(line));
  return entries.flatMap((entry) => (entry?.type === type ? [objectAt(entry, "payload")] : [])).reverse();
}

/** The folder that the session works in. A message's `cwd` is only where the model chose to run one command. */
export function sessionFolder(transcript: string | undefined): string | undefined {
  const [latest] = payloads(readWindow(transcript, "end"), "turn_context");
  return optionalText(latest ?? payloads(readWindow(transcript, "start"), "session_meta")[0] ?? {}, "cwd");
}

/** Whether the session's Codex gives the session's folder as `cwd`, wherever the command runs. Tried: 0.165 does, 0.166 not. */
export function hidesWorkdir(transcript: string | undefined): boolean {
  const [meta] = payloads(readWindow(transcript, "start"), "session_meta");
  return Number(/^0\.(\d+)\./.exec(String(meta?.cli_version))?.[1]) < 166;
}

/** The one folder that a script of code mode gives its commands, if it is written out. */
function scriptArguments(script: string): Fields | undefined {
  const given = [...script.matchAll(/workdir(?:["']?\s*:\s*(["'])([^"'\\]*)\1\s*[,}])?/g)].map((match) => match[2]);
  return given.includes(undefined) || new Set(given).size > 1 ? undefined : { workdir: given[0] };
}

/** The arguments that the model gave a shell call, of which the hook's message has only the command. */
export function argumentsOfCall(transcript: string | undefined, callId: unknown): Fields | undefined {
  const items = payloads(readWindow(transcript, "end"), "response_item", '"call_id"');
  const own = items.find(({ type, call_id }) => type === "function_call" && call_id === callId);
  if (own) return parseObject(String(own.arguments));
  const [latest] = items;
  return latest?.type === "custom_tool_call" && latest.name === "exec"
    ? scriptArguments(String(latest.input))
    : undefined;
}

export function exitCodeOfCall(transcript: string | undefined, callId: unknown): number | undefined {
  const items = payloads(readWindow(transcript, "end"), "event_msg", '"exit_code"').map((payload) =>
    objectAt(payload, "item"),
  );
  const code = items.find(({ id }) => id === callId)?.exit_code;
  return Number.isInteger(code) ? Number(code) : undefined;
}
