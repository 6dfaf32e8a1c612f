import type { Scene } from "../scene.ts";
import { overlap, segmentMayMatch, settingPath } from "./paths.ts";

const OPENCODE = [
  "opencode.json",
  "opencode.jsonc",
  "config.json",
  "package.json",
  "node_modules",
  "plugin",
  "plugins",
  "tool",
  "tools",
];
const PI = ["settings.json", "mcp.json", "extensions", "npm", "git"];

/** Where agent hosts keep their hooks and plugins, as a folder and the entries in it. */
const HOOK_SETTINGS: readonly (readonly [folder: string, entries: readonly string[]])[] = [
  [".claude", ["settings.json", "settings.local.json", "hooks"]],
  [".codex", ["hooks.json", "config.toml", "requirements.toml"]],
  [".gemini", ["settings.json"]],
  [".cursor", ["hooks.json", "mcp.json"]],
  ["claude", ["claude_desktop_config.json"]],
  [
    ".copilot",
    [
      "hooks",
      "settings.json",
      "config.json",
      "permissions-config.json",
      "mcp-config.json",
      "lsp-config.json",
      "extensions",
      "installed-plugins",
    ],
  ],
  [".github/copilot", ["settings.json", "settings.local.json"]],
  [".opencode", OPENCODE],
  [".config/opencode", OPENCODE],
  [".pi", PI],
  [".pi/agent", [...PI, "trust.json", "models.json", "bin"]],
  ["claude-code", ["managed-settings.json", "managed-settings.d"]],
  ["claudecode", ["managed-settings.json", "managed-settings.d"]],
  ["gemini-cli", ["settings.json"]],
];
const OTHER_HOOK_SETTINGS =
  /\/\.github\/(?:hooks|extensions)(?:\/|$)|\/opencode\.jsonc?$|^\/etc\/(?:codex|cursor|opencode|github-copilot)(?:\/|$)/;
const OWN_STATE =
  /\/(?:\.local\/state\/holdpoint|\.config\/holdpoint|\.holdpoint)(?:\/|$)|^\/(?:etc|var\/lib)\/holdpoint(?:\/|$)/;
const OWN_POLICY = /\/\.?holdpoint(?:\.policy)?\.ya?ml$/;

export type Access = "read" | "create" | "change" | "remove";

function isHookSettings(path: string, access: Access): boolean {
  if (!/\/\.|claude|gemini|opencode|^\/etc/.test(path)) return false;
  const segments = path.split("/");
  const holds = (at: number, [folder, entries]: (typeof HOOK_SETTINGS)[number]): boolean => {
    const names = folder.split("/");
    const isThere = (name: string, index: number): boolean =>
      name.startsWith(".") ? segmentMayMatch(segments[at + index] ?? "", name) : segments[at + index] === name;
    if (!names.every(isThere)) return false;
    const next = segments[at + names.length];
    if (next === undefined) return access !== "create" && folder.startsWith(".");
    return entries.some((entry) => segmentMayMatch(next, entry));
  };
  return OTHER_HOOK_SETTINGS.test(path) || segments.some((_, at) => HOOK_SETTINGS.some((host) => holds(at, host)));
}

/** What of the guard's own this access would touch, in words. Its policy and hook settings may be read. */
export function guardedThing(scene: Scene, path: string, access: Access): string | undefined {
  const lower = path.toLowerCase();
  const isPolicyFile = /\.ya?ml$/.test(lower);
  if (access === "read" && isPolicyFile) return undefined;
  const touches = (guarded: string): boolean => {
    const relation = overlap(lower, settingPath(scene, guarded).toLowerCase());
    if (access === "read" && /\.(?:ya?ml|json)$/.test(guarded)) return false;
    return relation === "within" || (relation === "above" && access === "remove");
  };
  if (OWN_STATE.test(lower) || OWN_POLICY.test(lower) || scene.settings.guardedPaths.some(touches)) {
    return isPolicyFile ? "Holdpoint's policy" : "Holdpoint's own files";
  }
  return access !== "read" && isHookSettings(lower, access) ? "the agent's hook settings" : undefined;
}
