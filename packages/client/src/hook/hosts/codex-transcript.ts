import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import { ifPresent, parseObject } from "../../state.ts";
import { objectAt, optionalText } from "../fields.ts";
import type { Fields } from "../host.ts";

// Codex leaves two things out of its hook messages that its transcript has.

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
    .map(parseObject);
  return entries.flatMap((entry) => (entry?.type === type ? [objectAt(entry, "payload")] : [])).reverse();
}

/** The folder that the session works in. A message's `cwd` is only where the model chose to run one command. */
export function sessionFolder(transcript: string | undefined): string | undefined {
  const [latest] = payloads(readWindow(transcript, "end"), "turn_context");
  return optionalText(latest ?? payloads(readWindow(transcript, "start"), "session_meta")[0] ?? {}, "cwd");
}

export function exitCodeOfCall(transcript: string | undefined, callId: unknown): number | undefined {
  const items = payloads(readWindow(transcript, "end"), "event_msg", '"exit_code"').map((payload) =>
    objectAt(payload, "item"),
  );
  const code = items.find(({ id }) => id === callId)?.exit_code;
  return Number.isInteger(code) ? Number(code) : undefined;
}
