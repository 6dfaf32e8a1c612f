import { homedir } from "node:os";
import { join } from "node:path";
import { geminiHome, hostHome } from "../hook/folders.ts";
import type { HostName } from "../hook/hosts.ts";

/** Where and how a host keeps its hooks. */
export interface Layout {
  userFile(): string;
  projectFile: string;
  /** Whether hooks stand in groups under a matcher, or directly under their event. */
  grouped: boolean;
  entry(command: string, seconds: number): object;
  /** Makes the host deny when the hook fails. */
  failClosed: object;
  /** Keys that the file needs beside `hooks`. */
  required?: Record<string, unknown>;
  /** A setting that switches all hooks off. */
  offSwitch?: { path: string[]; value: boolean };
  readsComments?: boolean;
  /** A shell call in the host's dialect. */
  shellTool: string;
  /** What the person must still do. */
  next: string;
}

const commandEntry = (command: string, timeout: number): object => ({ type: "command", command, timeout });

export const LAYOUTS: Record<HostName, Layout> = {
  "claude-code": {
    userFile: () => join(hostHome("CLAUDE_CONFIG_DIR", ".claude"), "settings.json"),
    // The command names paths on this machine, so it goes in the file that is not shared.
    projectFile: ".claude/settings.local.json",
    grouped: true,
    entry: commandEntry,
    failClosed: { onFailure: "block" },
    offSwitch: { path: ["disableAllHooks"], value: true },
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
    required: { version: 1 },
    shellTool: "Shell",
    next: "Restart Cursor.",
  },
};
