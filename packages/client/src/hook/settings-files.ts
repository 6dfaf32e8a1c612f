import { homedir } from "node:os";
import { join } from "node:path";
import { geminiHome, hostHome } from "./folders.ts";

/** Every file from which a host that works in these folders reads its hooks, whether or not it is there. */
export function settingsFiles(projects: string[]): string[] {
  const inProject = [
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".codex/hooks.json",
    ".codex/config.toml",
    ".gemini/settings.json",
    ".cursor/hooks.json",
  ];
  const homes = [
    hostHome("CLAUDE_CONFIG_DIR", ".claude"),
    hostHome("CODEX_HOME", ".codex"),
    geminiHome(),
    join(homedir(), ".cursor"),
  ];
  return [...homes, ...[...new Set(projects)].flatMap((project) => inProject.map((file) => join(project, file)))];
}
