import { fileURLToPath } from "node:url";
import { isObject } from "../../state.ts";
import { edit, inert, list, lookUp, powerShell, read, search, shell, type Tools, within, write } from "../actions.ts";
import { optionalText, text } from "../fields.ts";
import { expand } from "../folders.ts";
import type { Call, Fields, Host } from "../host.ts";
import { pluginDialect } from "../plugin-dialect.ts";

const NAME = "pi";

/** As pi resolves it: `..` is taken out before any link is followed. */
const place = (path: string, { cwd }: Call): string =>
  expand(path.startsWith("file://") ? fileURLToPath(path) : path, cwd);
const file = (input: Fields, call: Call): string => place(text(input, "path"), call);
const folder = (input: Fields, call: Call): string => place(optionalText(input, "path") ?? ".", call);

const TOOLS: Tools = {
  // A script reaches the machine only through other tools, each of which comes through the hook.
  ...inert("codemode tool_search list_mcp_resources list_mcp_resource_templates"),
  bash: (input) => shell(text(input, "command")),
  powershell: (input) => powerShell(text(input, "command")),
  read: (input, call) => read(file(input, call)),
  write: (input, call) => write(file(input, call), input.content),
  edit: (input, call) =>
    edit(
      file(input, call),
      [input.edits ?? input]
        .flat()
        .filter(isObject)
        .map(({ oldText, newText }) => ({ old_string: oldText, new_string: newText })),
    ),
  grep: (input, call) => search(folder(input, call), optionalText(input, "glob")),
  find: (input, call) => list(NAME, within(folder(input, call), text(input, "pattern"))),
  ls: (input, call) => list(NAME, folder(input, call)),
};

export const pi: Host = {
  ...pluginDialect(),
  actions: (call, message) => lookUp(NAME, TOOLS, call, message),
  folders: async () => [],
};
