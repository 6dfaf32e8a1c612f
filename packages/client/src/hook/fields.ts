import { isAbsolute } from "node:path";
import { HoldpointError, MAX_NESTING, measureJson, tooDeep } from "#protocol";
import { textOf } from "../outcome.ts";
import { isObject, parseObject } from "../state.ts";
import type { Afterword, Call, Fields } from "./host.ts";

export function malformed(problem: string): HoldpointError {
  return new HoldpointError(
    "invalid_request",
    `The hook's input is not valid: ${problem}. Check the host's name and version.`,
  );
}

export function optionalText(fields: Fields, name: string): string | undefined {
  const value = fields[name];
  return typeof value === "string" && value !== "" ? value : undefined;
}

/** The first of these fields that is there. A NUL would make what runs differ from what was judged. */
export function text(fields: Fields, ...names: string[]): string {
  const value = names.map((name) => optionalText(fields, name)).find(Boolean);
  if (value === undefined) throw malformed(`${names[0]} is missing or is not text`);
  if (value.includes("\0")) throw malformed(`${names[0]} holds a NUL character`);
  return value;
}

export function texts(value: unknown): string[] {
  return [value].flat().filter((item): item is string => typeof item === "string" && item !== "");
}

export function objectAt(fields: Fields, name: string): Fields {
  const value = fields[name];
  return isObject(value) ? value : {};
}

function toolInput({ tool_input: given = {} }: Fields): Fields {
  if (typeof given === "string" && measureJson(given).levels > MAX_NESTING) throw tooDeep("tool's input", MAX_NESTING);
  const input = typeof given === "string" ? parseObject(given, [[]]) : given;
  if (!isObject(input)) throw malformed("tool_input is not an object");
  return input;
}

/** The fields on which the hosts agree. */
export function readCall(message: Fields, own: { project?: string; canAsk?: boolean } = {}): Call {
  const tool = text(message, "tool_name");
  const input = toolInput(message);
  const cwd = optionalText(message, "cwd") ?? own.project ?? process.cwd();
  if (!isAbsolute(cwd)) throw malformed("cwd is not an absolute path");
  const session = optionalText(message, "session_id")
    ?.replace(/[^\w.:@=+-]|^\W/g, "_")
    .slice(0, 128);
  const key = JSON.stringify([session, optionalText(message, "tool_use_id") ?? [tool, input]]);
  return { session, key, tool, input, cwd, project: own.project || cwd, canAsk: own.canAsk ?? false };
}

export function unknownEvent(name: unknown): HoldpointError {
  return malformed(`the event ${JSON.stringify(name)} is not one that this hook answers`);
}

/** Hosts give a command's exit code only inside its text. */
export function exitCodeIn(output: string): number | undefined {
  const code = /^(?:Exit [Cc]ode:?|Process exited with code) (-?\d{1,9})\b/m.exec(output)?.[1];
  return code === undefined ? undefined : Number(code);
}

export function shellOf({ input }: Call, inBackground: unknown, program?: string): Call["shell"] {
  return { command: text(input, "command"), inBackground: inBackground === true, program };
}

/** For hosts that let a hook replace a response only with a reason for withholding it. */
export function inPlaceOfResponse(result: unknown, { notice, isOutline }: Afterword): string {
  const lead = isOutline
    ? "The tool ran. This is only a part of its result:"
    : "The tool ran. Holdpoint has hidden secrets' values in its result, which is otherwise complete:";
  return [lead, textOf(result), notice].filter(Boolean).join("\n");
}
