import { isAbsolute } from "node:path";
import { type Action, actionsIn, HoldpointError, MAX_PARTS, sha256 } from "#protocol";
import { toolAction } from "../tool-action.ts";
import { objectAt, optionalText, text } from "./fields.ts";
import type { Call, Fields, Host } from "./host.ts";

/** Leaves room in a proposal even where every character needs escaping. */
const SHOWN_CHARACTERS = 48 * 1024;
/** Leaves room for the facts. */
const BATCH_BYTES = 320 * 1024;

/** A host's tools by name, each with what a call amounts to. */
export type Tools = Record<string, (input: Fields, call: Call) => Action[]>;

export function shell(command: string): Action[] {
  return [{ kind: "shell", command }];
}

export const quoted = (word: string): string => `'${word.replaceAll("'", "'\\''")}'`;

/** Read as a POSIX command line, it could seem harmless when it is not. */
export function powerShell(command: string): Action[] {
  return shell(`pwsh -Command ${quoted(command)}`);
}

export function read(path: string): Action[] {
  return [{ kind: "file", op: "read", path }];
}

/** Long content is cut, and its hash takes the rest's place, so that an approval still covers all of it. */
function cutTo(length: number, content: string): string {
  const note = (): string =>
    `[${content.length - length} more characters are not shown; SHA-256 of all: ${sha256(content)}]`;
  return content.length <= length ? content : `${content.slice(0, length)}\n${note()}`;
}

export function write(path: string, whole: unknown): Action[] {
  return [{ kind: "file", op: "write", path, content: String(whole ?? "") }];
}

/** An edit is a write whose content is the change, as a diff. */
export function edit(path: string, changes: Fields[]): Action[] {
  const marked = (mark: string, lines: unknown): string => String(lines ?? "").replace(/^/gm, mark);
  const hunks = changes.map(({ old_string, new_string, replace_all, allow_multiple }) =>
    [replace_all || allow_multiple ? "@@ everywhere" : "@@", marked("-", old_string), marked("+", new_string)].join(
      "\n",
    ),
  );
  return write(path, hunks.join("\n"));
}

/** Not normalised, since `..` after a symlink leads elsewhere than it reads. */
export function within(folder: string | undefined, pattern: string | undefined): string {
  if (!pattern) return folder ?? ".";
  return !folder || isAbsolute(pattern) ? pattern : `${folder}/${pattern}`;
}

/** The path may be a file, which is then read whatever the filter says. One that starts with `!` only excludes. */
export function search(path: string | undefined, filter: string | undefined): Action[] {
  return [...read(path ?? "."), ...(filter && !filter.startsWith("!") ? read(`${path ?? "."}/${filter}`) : [])];
}

export function list(host: string, path: string): Action[] {
  return [toolAction(host, "list_directory", { path })];
}

export function fetchUrl(url: string): Action[] {
  return [{ kind: "http", method: "GET", url }];
}

export function webSearch(host: string, input: Fields): Action[] {
  return [toolAction(host, "web_search", { query: text(input, "query", "search_term") })];
}

/** Tools that touch only the conversation. A local subagent's own calls come through the hook like any other. */
export function inert(names: string): Tools {
  return Object.fromEntries(names.split(/\s+/).map((name) => [name, () => []]));
}

/** A tool that the table does not know is judged by its name and arguments, as an MCP tool is. */
export function lookUp(host: string, tools: Tools, call: Call, message: Fields): Action[] {
  const { tool, input } = call;
  const mcp = objectAt(message, "mcp_context");
  const [, server = optionalText(mcp, "server_name"), name = optionalText(mcp, "tool_name")] =
    /^mcp__(.+?)__(.+)$/.exec(tool) ?? [];
  if (server && name) return [toolAction(server, name, input)];
  return (Object.hasOwn(tools, tool) && tools[tool]?.(input, call)) || [toolAction(host, tool, input)];
}

/** All that a call amounts to. */
export async function actionsOf(host: Host, call: Call, message: Fields): Promise<Action[]> {
  return [...host.actions(call, message), ...((await host.definedActions?.(call)) ?? [])];
}

/** A call runs whole or not at all, so several parts are proposed as one batch. */
export function asOneAction(actions: Action[]): Action | undefined {
  const whole = actions.flatMap(actionsIn);
  if (whole.length > MAX_PARTS) {
    throw new HoldpointError("too_large", `This call has more than ${MAX_PARTS} parts. Split it into smaller ones.`);
  }
  for (let length = SHOWN_CHARACTERS; ; length >>= 1) {
    const parts = whole.map((part) => ("content" in part ? { ...part, content: cutTo(length, part.content) } : part));
    if (parts.length < 2) return parts[0];
    if (length === 0 || Buffer.byteLength(JSON.stringify(parts)) <= BATCH_BYTES) return { kind: "batch", parts };
  }
}
