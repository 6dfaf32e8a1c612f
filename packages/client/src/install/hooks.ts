import { rmSync } from "node:fs";
import { basename, join } from "node:path";
import type { JSONPath } from "jsonc-parser";
import { join as quoteAll } from "shlex";
import { HOSTS, type HostName } from "../hook/hosts.ts";
import { deciderArguments, GRACE_SECONDS, type HookOptions } from "../hook/options.ts";
import { wrapperWords } from "../shell/rewrite.ts";
import { isObject } from "../state.ts";
import { excludeFromGit } from "./git-exclude.ts";
import { LAYOUTS, OWN_FILE, type SettingsHost, takesPlugin } from "./layouts.ts";
import { pluginText, savePlugin } from "./plugin-file.ts";
import { pluginObstacles } from "./plugin-switches.ts";
import { SettingsFile } from "./settings-file.ts";
import { removePrefix, saveRule, setPrefix } from "./wrapping.ts";

const AFTER_SECONDS = 30;
/** If Node or Holdpoint has gone, the shell still gives the denial that every host understands. */
const OR_DENY = "|| { echo 'The Holdpoint hook failed, so this did not run. Run holdpoint doctor.' >&2; exit 2; }";

export interface Installed {
  file: string;
  changed: boolean;
  notes: string[];
}

export function hooksFile(host: HostName, project?: string): string {
  return project ? join(project, LAYOUTS[host].projectFile) : LAYOUTS[host].userFile();
}

/** A host's other project files are meant to be shared, and may hold the team's settings. */
function keepLocal(host: HostName, project: string | undefined): void {
  const { projectFile } = LAYOUTS[host];
  if (project && (takesPlugin(host) || projectFile.endsWith(".local.json"))) excludeFromGit(project, projectFile);
}

function listAt(file: SettingsFile, path: JSONPath): unknown[] {
  const value = file.get(path) ?? [];
  if (!Array.isArray(value)) throw file.refuse(`has something other than a list at ${path.join(".")}`);
  return value;
}

/** The places of Holdpoint's own entries under an event. */
export function ownEntries(file: SettingsFile, host: SettingsHost, event: string): JSONPath[] {
  const ours = new RegExp(`holdpoint(?:-client)?(?:\\.js)?['"]? hook ${host}(?: |$)`);
  const members = (path: JSONPath): JSONPath[] => listAt(file, path).map((_, index) => [...path, index]);
  const top = members(["hooks", event]);
  const entries = LAYOUTS[host].grouped ? top.flatMap((group) => members([...group, "hooks"])) : top;
  return entries.filter((path) => ours.test(String(file.get([...path, "command"]))));
}

export function eventsOf(host: HostName): string[] {
  return [...HOSTS[host].beforeEvents, ...HOSTS[host].afterEvents];
}

/** Whether an entry's matcher takes every tool. */
export function coversAll(file: SettingsFile, host: SettingsHost, entry: JSONPath): boolean {
  const holder = LAYOUTS[host].grouped ? entry.slice(0, -2) : entry;
  return ["*", ""].includes(String(file.get([...holder, "matcher"]) ?? ""));
}

function removeEntry(file: SettingsFile, path: JSONPath, grouped: boolean): void {
  const isAlone = grouped && listAt(file, path.slice(0, -1)).length === 1;
  file.set(isAlone ? path.slice(0, -2) : path, undefined);
}

function open(host: SettingsHost, project: string | undefined): SettingsFile {
  const file = new SettingsFile(hooksFile(host, project));
  if (!isObject(file.get(["hooks"]) ?? {})) throw file.refuse('has something other than an object at "hooks"');
  return file;
}

function placeEntry(file: SettingsFile, host: SettingsHost, event: string, entry: object): void {
  const { grouped } = LAYOUTS[host];
  const own = ownEntries(file, host, event);
  if (own[0] && own.length === 1 && coversAll(file, host, own[0])) {
    file.set(own[0], entry);
    return;
  }
  for (const path of own.reverse()) removeEntry(file, path, grouped);
  if (!file.get(["hooks"])) file.set(["hooks"], {});
  if (!file.get(["hooks", event])) file.set(["hooks", event], []);
  file.set(["hooks", event, listAt(file, ["hooks", event]).length], grouped ? { matcher: "*", hooks: [entry] } : entry);
}

/** Why the host may not run the hooks in this file, when it works in `project`. */
export function obstacles(file: SettingsFile, host: SettingsHost, project?: string): string[] {
  const { offSwitch, readsComments } = LAYOUTS[host];
  const others = ((project && offSwitch?.alsoIn?.(project)) || []).filter((path) => path !== file.path);
  const off = [file, ...others.map((path) => new SettingsFile(path))].filter(
    (each) => offSwitch && each.get(offSwitch.path) === offSwitch.value,
  );
  const isLoose = !readsComments && !file.isPlainJson && file.get(["hooks"]) !== undefined;
  return [
    ...off.map(({ path }) => `${offSwitch?.path.join(".")} in ${path} switches all hooks off. Remove it.`),
    ...(isLoose ? [`${file.path} has comments or trailing commas, which ${host} may refuse. Remove them.`] : []),
  ];
}

/** `program` is the command line that starts Holdpoint. */
export function installHook(
  options: HookOptions & { standby: boolean },
  program: string[],
  project?: string,
): Installed {
  const { host, waitSeconds, autoApprove, standby, wrap, sandbox, gate: isGated, state } = options;
  const flags = [
    ...deciderArguments(options),
    "--wait",
    String(waitSeconds),
    ...(autoApprove ? ["--auto-approve"] : []),
    ...(standby ? [] : ["--no-standby"]),
    ...(wrap ? ["--wrap"] : []),
    ...(sandbox ? ["--sandbox", sandbox] : []),
    ...(isGated ? ["--gate"] : []),
  ];
  const words = [...program, "hook", host, ...flags];
  const seconds = { before: Math.ceil(waitSeconds) + GRACE_SECONDS.host, after: AFTER_SECONDS };
  const idle = autoApprove && host !== "claude-code" ? [`--auto-approve changes none of ${host}'s own prompts.`] : [];
  if (takesPlugin(host)) {
    const path = hooksFile(host, project);
    const wrapper = wrap ? quoteAll(wrapperWords(state)) : undefined;
    const off = pluginObstacles(host, path);
    const changed = savePlugin(path, pluginText(host, { command: words, seconds, wrapper }));
    keepLocal(host, project);
    return { file: path, changed, notes: [...off, ...idle, LAYOUTS[host].next] };
  }
  const layout = LAYOUTS[host];
  const file = open(host, project);
  const command = quoteAll(words);
  for (const [key, value] of Object.entries(layout.required?.(project) ?? {}))
    file.set([key], file.get([key]) ?? value);
  const gate = layout.entry(`${command} ${OR_DENY}`, seconds.before);
  for (const event of HOSTS[host].beforeEvents) placeEntry(file, host, event, { ...gate, ...layout.failClosed });
  for (const event of HOSTS[host].afterEvents) placeEntry(file, host, event, layout.entry(command, seconds.after));
  if (HOSTS[host].wrapping === "prefix" && wrap) setPrefix(file, program, state, project);
  else removePrefix(file);
  const changed = [file.save(), saveRule(host, file.path, wrap ? state : undefined)].includes(true);
  keepLocal(host, project);
  return { file: file.path, changed, notes: [...obstacles(file, host), ...idle, layout.next] };
}

export function uninstallHook(host: HostName, project?: string): Installed {
  if (takesPlugin(host)) {
    const path = hooksFile(host, project);
    const changed = savePlugin(path);
    keepLocal(host, project);
    return { file: path, changed, notes: [] };
  }
  const file = open(host, project);
  for (const event of eventsOf(host)) {
    const own = ownEntries(file, host, event);
    for (const path of own.reverse()) removeEntry(file, path, LAYOUTS[host].grouped);
    if (own.length === 0 || listAt(file, ["hooks", event]).length > 0) continue;
    file.set(Object.keys(file.get(["hooks"]) ?? {}).length === 1 ? ["hooks"] : ["hooks", event], undefined);
  }
  if (basename(file.path) === OWN_FILE && JSON.stringify(file.get([])) === '{"version":1}') {
    rmSync(file.path);
    return { file: file.path, changed: true, notes: [] };
  }
  // A file with a version is not valid without the key.
  if (file.get(["version"]) && LAYOUTS[host].required) file.set(["hooks"], file.get(["hooks"]) ?? {});
  removePrefix(file);
  return { file: file.path, changed: [file.save(), saveRule(host, file.path)].includes(true), notes: [] };
}
