import { isAbsolute, join } from "node:path";
import {
  edit,
  fetchUrl,
  inert,
  list,
  lookUp,
  read,
  search,
  shell,
  type Tools,
  webSearch,
  within,
  write,
} from "../actions.ts";
import { optionalText, text } from "../fields.ts";
import { hostHome } from "../folders.ts";
import type { Call, Fields, Host } from "../host.ts";
import { patchActions } from "../patch.ts";
import { pluginDialect } from "../plugin-dialect.ts";

const NAME = "opencode";

/** As OpenCode resolves it: `~` is a name like any other. */
const place = (path: string, { cwd }: Call): string => (isAbsolute(path) ? path : join(cwd, path));
const file = (input: Fields, call: Call): string => place(text(input, "filePath"), call);
const folder = (input: Fields, call: Call): string => place(optionalText(input, "path") ?? ".", call);

const TOOLS: Tools = {
  // A script of `execute` reaches the machine only through other tools, each of which comes through the hook.
  ...inert("todowrite question skill task plan_exit invalid execute list_mcp_resources list_mcp_resource_templates"),
  bash: (input) => shell(text(input, "command")),
  read: (input, call) => read(file(input, call)),
  lsp: (input, call) => read(file(input, call)),
  write: (input, call) => write(file(input, call), input.content),
  edit: (input, call) =>
    edit(file(input, call), [
      { old_string: input.oldString, new_string: input.newString, replace_all: input.replaceAll },
    ]),
  apply_patch: (input) => patchActions(text(input, "patchText")),
  glob: (input, call) => list(NAME, within(folder(input, call), text(input, "pattern"))),
  grep: (input, call) => search(folder(input, call), optionalText(input, "include")),
  webfetch: (input) => fetchUrl(text(input, "url")),
  websearch: (input) => webSearch(NAME, input),
};

export const opencode: Host = {
  ...pluginDialect("workdir"),
  // A server named `apply` must not make `apply_patch` pass for its tool.
  actions: (call, message) => lookUp(NAME, TOOLS, call, Object.hasOwn(TOOLS, call.tool) ? {} : message),
  folders: async () =>
    ["plans", "tool-output"].map((name) => join(hostHome("XDG_DATA_HOME", ".local/share"), "opencode", name)),
};
