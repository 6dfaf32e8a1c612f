import { homedir } from "node:os";
import { join } from "node:path";
import { copilotHome, geminiHome, hostHome, opencodeHome, piHome } from "../hook/folders.ts";
import type { HostName } from "../hook/hosts.ts";

/** Where a host keeps its hooks, or Holdpoint's plugin. */
interface Place {
  userFile(): string;
  projectFile: string;
  /** A shell call in the host's dialect. */
  shellTool: string;
  /** What the person must still do. */
  next: string;
}

/** How a host's settings hold hooks. */
interface Layout extends Place {
  /** Whether hooks stand in groups under a matcher, or directly under their event. */
  grouped: boolean;
  entry(command: string, seconds: number): object;
  /** Makes the host deny when the hook fails. */
  failClosed: object;
  /** Keys that the file needs beside `hooks`. */
  required?(project?: string): Record<string, unknown>;
  /** A setting that switches all hooks off. */
  offSwitch?: { path: string[]; value: boolean; alsoIn?(project: string): string[] };
  readsComments?: boolean;
}

const PLUGIN_HOSTS = ["opencode", "pi"] as const;
export type PluginHost = (typeof PLUGIN_HOSTS)[number];
export type SettingsHost = Exclude<HostName, PluginHost>;

export function takesPlugin(host: HostName): host is PluginHost {
  return PLUGIN_HOSTS.some((name) => name === host);
}

/** For a host that reads every file in a folder, and so gets one that holds only Holdpoint's hooks. */
export const OWN_FILE = "holdpoint.json";

const WEEK_SECONDS = 7 * 86_400;

const settingsIn = (...folder: string[]): string[] =>
  ["settings.json", "settings.local.json"].map((name) => join(...folder, name));

const commandEntry = (command: string, timeout: number): object => ({ type: "command", command, timeout });

export const LAYOUTS: Record<SettingsHost, Layout> & Record<PluginHost, Place> = {
  "claude-code": {
    userFile: () => join(hostHome("CLAUDE_CONFIG_DIR", ".claude"), "settings.json"),
    // The command names paths on this machine, so it goes in the file that is not shared.
    projectFile: ".claude/settings.local.json",
    grouped: true,
    entry: commandEntry,
    failClosed: { onFailure: "block" },
    offSwitch: { path: ["disableAllHooks"], value: true, alsoIn: (project) => settingsIn(project, ".claude") },
    shellTool: "Bash",
    next: "Restart Claude Code.",
  },
  codex: {
    userFile: () => join(hostHome("CODEX_HOME", ".codex"), "hooks.json"),
    projectFile: ".codex/hooks.json",
    grouped: true,
    entry: commandEntry,
    failClosed: { onFailure: "block" },
    shellTool: "Bash",
    next: "Codex skips a hook until you trust it: start Codex, type /hooks, and trust Holdpoint's.",
  },
  gemini: {
    userFile: () => join(geminiHome(), "settings.json"),
    projectFile: ".gemini/settings.json",
    grouped: true,
    entry: (command, seconds) => ({ name: "holdpoint", ...commandEntry(command, seconds * 1000) }),
    failClosed: {},
    offSwitch: { path: ["hooksConfig", "enabled"], value: false },
    readsComments: true,
    shellTool: "run_shell_command",
    next: "Restart Gemini CLI. It runs hooks only in folders that you trust.",
  },
  cursor: {
    userFile: () => join(homedir(), ".cursor", "hooks.json"),
    projectFile: ".cursor/hooks.json",
    grouped: false,
    entry: (command, timeout) => ({ command, timeout }),
    failClosed: { failClosed: true },
    required: () => ({ version: 1 }),
    shellTool: "Shell",
    next: "Restart Cursor.",
  },
  copilot: {
    userFile: () => join(copilotHome(), "hooks", OWN_FILE),
    // Not in .github/hooks, which is shared, and which Copilot's cloud agent reads.
    projectFile: ".github/copilot/settings.local.json",
    grouped: false,
    // Copilot runs the tool when a hook times out. So only the hook's own deadline, which denies, may end the wait.
    entry: (command) => ({ type: "command", command, timeoutSec: WEEK_SECONDS }),
    failClosed: { timeoutSec: WEEK_SECONDS },
    required: (project) => (project ? {} : { version: 1 }),
    offSwitch: {
      path: ["disableAllHooks"],
      value: true,
      alsoIn: (project) => [
        join(copilotHome(), "settings.json"),
        ...settingsIn(project, ".github/copilot"),
        ...settingsIn(project, ".claude"),
      ],
    },
    shellTool: "Bash",
    next: "Restart Copilot CLI. If you allow it only some commands, also allow `shell(exec)`, with which wrapped commands start.",
  },
  opencode: {
    userFile: () => join(opencodeHome(), "plugins", "holdpoint.js"),
    projectFile: ".opencode/plugins/holdpoint.js",
    shellTool: "bash",
    next: "Restart OpenCode. With --pure it loads no plugin.",
  },
  pi: {
    userFile: () => join(piHome(), "extensions", "holdpoint.js"),
    projectFile: ".pi/extensions/holdpoint.js",
    shellTool: "bash",
    next: "Restart pi. It loads a project's extensions only in that folder, once you trust it, and none with --no-extensions.",
  },
};
