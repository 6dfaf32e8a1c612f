import { homedir } from "node:os";
import { join } from "node:path";
import { linksIn } from "#facts";
import { copilotHome, geminiHome, hostHome, opencodeHome, piHome } from "./folders.ts";

/** In a host's own folder, these may be links into a dotfiles project, which confined code can otherwise change. */
const HOLDS_HOOKS = /^(?:settings|hooks|config|opencode|plugins?|extensions)(?:\.\w+)?$/;

function linkedSettings(home: string): string[] {
  return linksIn(home).flatMap((name) => (HOLDS_HOOKS.test(name) ? join(home, name) : []));
}

/** Every file or folder from which a host that works in these folders reads its hooks, whether or not it is there. */
export function settingsFiles(projects: string[]): string[] {
  const inProject = [
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".codex/hooks.json",
    ".codex/config.toml",
    ".gemini/settings.json",
    ".cursor/hooks.json",
    ".github/hooks",
    ".github/extensions",
    ".github/copilot/settings.json",
    ".github/copilot/settings.local.json",
    ...["opencode.json", "opencode.jsonc"].flatMap((name) => [name, `.opencode/${name}`]),
    ...["plugin", "plugins", "tool", "tools"].map((name) => `.opencode/${name}`),
    ".pi/settings.json",
    ".pi/mcp.json",
    ".pi/extensions",
  ];
  const homes = [
    hostHome("CLAUDE_CONFIG_DIR", ".claude"),
    hostHome("CODEX_HOME", ".codex"),
    geminiHome(),
    join(homedir(), ".cursor"),
    copilotHome(),
    opencodeHome(),
    piHome(),
  ];
  // Copilot runs its own program from there, and OpenCode its npm plugins.
  const programs = ["copilot", "opencode"].map((name) => join(hostHome("XDG_CACHE_HOME", ".cache"), name));
  return [
    ...homes,
    ...homes.flatMap(linkedSettings),
    ...programs,
    ...[...new Set(projects)].flatMap((project) => inProject.map((file) => join(project, file))),
  ];
}
