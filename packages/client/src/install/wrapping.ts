// Sets a host up to pass its shell commands through `holdpoint shell`, with its own rules and prefix still in force.
import { existsSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { join as quoteAll } from "shlex";
import { geminiHome, hostHome } from "../hook/folders.ts";
import type { HostName } from "../hook/hosts.ts";
import { wrapperWords } from "../shell/rewrite.ts";
import { fileNameFor, readText, writeWhole } from "../state.ts";
import { LAYOUTS } from "./layouts.ts";
import { SettingsFile } from "./settings-file.ts";

const [PREFIX, SHELL, NEXT] = ["CLAUDE_CODE_SHELL_PREFIX", "HOLDPOINT_SHELL", "HOLDPOINT_NEXT_PREFIX"];
const PREFIX_PROGRAM = "holdpoint-shell-prefix";

const isOurs = (prefix: unknown): boolean => String(prefix).endsWith(PREFIX_PROGRAM);
const variableIn = (file: SettingsFile, name: string): unknown => file.get(["env", name]);

/** A project's own settings, from the most binding. They stand over the user's. */
function projectSettings(project: string): SettingsFile[] {
  return ["settings.local.json", "settings.json"].map((name) => new SettingsFile(join(project, ".claude", name)));
}

/** The prefix that would be in force without Holdpoint's. */
function earlierPrefix(files: SettingsFile[]): unknown {
  const own = (file: SettingsFile): unknown => variableIn(file, isOurs(variableIn(file, PREFIX)) ? NEXT : PREFIX);
  const inherited = isOurs(process.env[PREFIX]) ? process.env[NEXT] : process.env[PREFIX];
  return files.map(own).find(Boolean) ?? inherited;
}

export function setPrefix(file: SettingsFile, program: string[], state: string, project?: string): void {
  const others = project
    ? [...projectSettings(project).slice(1), new SettingsFile(LAYOUTS["claude-code"].userFile())]
    : [];
  const next = earlierPrefix([file, ...others]);
  if (!file.get(["env"])) file.set(["env"], {});
  file.set(["env", PREFIX], join(dirname(program[1] ?? ""), PREFIX_PROGRAM));
  file.set(["env", SHELL], quoteAll([...program, "shell", "--state", state, "--line"]));
  if (next) file.set(["env", NEXT], next);
}

export function removePrefix(file: SettingsFile): void {
  if (!isOurs(variableIn(file, PREFIX))) return;
  file.set(["env", PREFIX], variableIn(file, NEXT));
  for (const name of [SHELL, NEXT]) file.set(["env", name], undefined);
  if (Object.keys(file.get(["env"]) ?? {}).length === 0) file.set(["env"], undefined);
}

/** Why Claude Code's commands would not reach Holdpoint in this project, if they would not. */
export function prefixProblem(file: SettingsFile, project: string): string | undefined {
  const binding = [...projectSettings(project), file].find((each) => variableIn(each, PREFIX) !== undefined);
  const prefix = binding && variableIn(binding, PREFIX);
  if (binding && !isOurs(prefix) && binding.path !== file.path)
    return `${binding.path} sets its own ${PREFIX}, which replaces Holdpoint's. Install with --project to use both.`;
  return isOurs(prefix) && existsSync(String(prefix))
    ? undefined
    : `${PREFIX} does not name Holdpoint's. Install it again.`;
}

/**
 * Gemini first finds one rule for the whole line, and then one for each command in it. With a person at hand, ours matches
 * only the added command, so that the line gets the rule and the checks that it would have got. With nobody at hand, the
 * line would be denied before its commands were looked at, so there ours matches it too.
 */
function geminiRules(words: string[]): string {
  const inJson = JSON.stringify(quoteAll(words)).slice(1, -1);
  const alone = String.raw`${inJson.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")} [\w.-]+"`;
  const rule = (...lines: string[]): string =>
    ["[[rule]]", 'toolName = "run_shell_command"', 'decision = "allow"', "priority = 0", ...lines].join("\n");
  const unattended = ["interactive = false", 'modes = ["default", "autoEdit"]'];
  return [
    rule(`commandRegex = ${JSON.stringify(alone)}`),
    rule(`commandPrefix = ${JSON.stringify(quoteAll(words))}`, ...unattended),
  ].join("\n\n");
}

/**
 * These hosts judge each command in a line. A rule for the one that Holdpoint adds leaves the verdict to the rest. It
 * lets nothing else through, since that command runs only what the hook has planned.
 */
const RULES: Partial<Record<HostName, { folder(): string; suffix: string; text(words: string[]): string }>> = {
  codex: {
    folder: () => join(hostHome("CODEX_HOME", ".codex"), "rules"),
    suffix: "rules",
    text: (words) => `prefix_rule(pattern = ${JSON.stringify(words)}, decision = "allow")`,
  },
  gemini: {
    folder: () => join(geminiHome(), "policies"),
    suffix: "toml",
    text: geminiRules,
  },
};

/** Writes the host's rule for this installation, or with no `state` removes it. Returns whether that changed anything. */
export function saveRule(host: HostName, settingsFile: string, state?: string): boolean {
  const rules = RULES[host];
  if (!rules) return false;
  const path = join(rules.folder(), `holdpoint-${fileNameFor(settingsFile)}.${rules.suffix}`);
  const text =
    state &&
    `# Written by \`holdpoint install\`, for the hook in ${JSON.stringify(settingsFile)}.\n${rules.text(wrapperWords(state))}\n`;
  if (readText(path) === text) return false;
  if (text) writeWhole(path, text, { mode: 0o644 });
  else rmSync(path);
  return true;
}
