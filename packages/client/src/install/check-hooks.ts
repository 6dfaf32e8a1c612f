import { spawnSync } from "node:child_process";
import type { JSONPath } from "jsonc-parser";
import { join as quoteAll, split } from "shlex";
import { messageOf } from "#protocol";
import { confinementProblem } from "#sandbox/confine";
import { HOSTS, type HostName } from "../hook/hosts.ts";
import { CANARY_SESSION } from "../hook/respond.ts";
import { programName } from "../program.ts";
import { readText } from "../state.ts";
import { coversAll, eventsOf, hooksFile, obstacles, ownEntries } from "./hooks.ts";
import { describeLayers, supportFor } from "./layers.ts";
import { LAYOUTS, type PluginHost, type SettingsHost, takesPlugin } from "./layouts.ts";
import { pluginText, settingsIn } from "./plugin-file.ts";
import { pluginObstacles } from "./plugin-switches.ts";
import { SettingsFile } from "./settings-file.ts";
import { prefixProblem } from "./wrapping.ts";

const CANARY_MS = 20_000;
/** Only what `install` writes is run: a project's settings may come from anyone. */
const PLAIN_WORD = String.raw`(?:[\w@%+=:,./-]|'[^']*'|"'+")+`;
const INSTALLED_COMMAND = new RegExp(String.raw`^${PLAIN_WORD}(?: ${PLAIN_WORD})*(?= \|\| \{ echo |$)`);

export interface HookReport {
  host: HostName;
  file: string;
  ok: boolean;
  detail: string;
  /** Which layers are in force, and whether that is all of them. */
  layers?: { sentences: string[]; areAll: boolean };
}

/** Sends the installed command a harmless call that it must block. Returns what went wrong, if anything. */
function tryCanary(host: HostName, event: string, command: string, project: string): string | undefined {
  const { shellTool } = LAYOUTS[host];
  const call = { tool_name: shellTool, tool_input: { command: "echo holdpoint-canary" } };
  const input = JSON.stringify({ hook_event_name: event, session_id: CANARY_SESSION, cwd: project, ...call });
  const run = spawnSync("/bin/sh", ["-c", command], { input, encoding: "utf8", timeout: CANARY_MS });
  if (run.status !== 0) return `The hook fails, so every tool is denied. ${installAgain(host)}`;
  if (!run.stdout.includes('"deny"')) return `The hook let a canary through. ${installAgain(host)}`;
  const trouble = /Holdpoint could not decide, so this did not run\. ((?:[^"\\]|\\.)*)/.exec(run.stdout)?.[1];
  return trouble && `The hook denies everything: ${trouble}`;
}

/** What the entries under one event lack, of what `install` would write today. */
function gapsAt(file: SettingsFile, host: SettingsHost, event: string): string[] {
  const [path] = ownEntries(file, host, event);
  if (!path) return [`it lacks the event ${event}`];
  const isGate = HOSTS[host].beforeEvents.includes(event);
  const switches = Object.entries(isGate ? LAYOUTS[host].failClosed : {});
  if (!coversAll(file, host, path) || file.get([...path, "if"])) return [`${event} covers only some tools`];
  if (isGate && file.get([...path, "async"])) return [`${event} does not wait for its answer`];
  const failsClosed = switches.every(([key, value]) => file.get([...path, key]) === value);
  return failsClosed ? [] : [`${event} has lost its fail-closed switch`];
}

/** What one file holds of Holdpoint's. */
interface Found {
  problems: string[];
  /** The hook's command. */
  words: string[];
  /** Why the host's commands would not reach Holdpoint, if they would not. */
  unprefixed?: string;
}

const installAgain = (host: HostName): string => `Run \`${programName()} install ${host}\` again.`;
const notTried = (host: HostName): string =>
  `The hook's command is not this Holdpoint's, so it was not tried. ${installAgain(host)}`;

function inPlugin(path: string, host: PluginHost, project: string, trusted = ""): Found | undefined {
  const text = readText(path);
  if (text === undefined) return undefined;
  const settings = settingsIn(text);
  const words = settings?.command ?? [];
  if (!settings || !quoteAll(words).startsWith(trusted)) return { words, problems: [notTried(host)] };
  const problem =
    tryCanary(host, "PreToolUse", quoteAll(words), project) ??
    (text !== pluginText(host, settings) && `The plugin is out of date, or was changed. ${installAgain(host)}`);
  return { words, problems: [...pluginObstacles(host, path), ...(problem ? [problem] : [])] };
}

function inSettings(file: SettingsFile, host: SettingsHost, project: string, trusted = ""): Found | undefined {
  if (eventsOf(host).every((event) => ownEntries(file, host, event).length === 0)) return undefined;
  const gaps = eventsOf(host).flatMap((event) => gapsAt(file, host, event));
  const commandAt = (path: JSONPath = []): string =>
    INSTALLED_COMMAND.exec(String(file.get([...path, "command"])))?.[0] ?? "";
  const failures = HOSTS[host].beforeEvents.map((event) => {
    const [path] = ownEntries(file, host, event);
    if (!path) return undefined;
    const command = commandAt(path);
    return command !== "" && command.startsWith(trusted) ? tryCanary(host, event, command, project) : notTried(host);
  });
  const problems = [
    ...obstacles(file, host, project),
    gaps.length > 0 ? `The hook is out of date: ${gaps.join(", and ")}. ${installAgain(host)}` : undefined,
    ...new Set(failures),
  ].filter((problem) => problem !== undefined);
  const words = split(commandAt(ownEntries(file, host, HOSTS[host].beforeEvents[0] ?? "")[0]));
  const needsPrefix = words.includes("--wrap") && HOSTS[host].wrapping === "prefix";
  return { problems, words, unprefixed: needsPrefix ? prefixProblem(file, project) : undefined };
}

async function layersOf(host: HostName, { words, unprefixed }: Found): Promise<HookReport["layers"]> {
  const possible = await supportFor(host);
  const named = words.includes("--sandbox") ? words[words.indexOf("--sandbox") + 1] : undefined;
  const wrap = words.includes("--wrap") && !unprefixed;
  const sandbox = wrap && named && !confinementProblem(named) ? named : undefined;
  const again = installAgain(host);
  const gate = sandbox !== undefined && words.includes("--gate") && possible.gate;
  const [problem, gateProblem] = [
    unprefixed ?? possible.problem ?? again,
    possible.gateProblem ?? (gate ? undefined : again),
  ];
  return {
    sentences: describeLayers(host, { wrap, sandbox, problem, gate, gateProblem }),
    areAll: Boolean(gate && !gateProblem),
  };
}

/** One report for each settings file, the user's or the project's, that holds the hook or cannot be read. */
export async function checkHooks(project: string, ownCommand: string): Promise<HookReport[]> {
  const reports = (Object.keys(HOSTS) as HostName[]).flatMap((host) =>
    [...new Set([hooksFile(host), hooksFile(host, project)])].map(async (file, index): Promise<HookReport[]> => {
      try {
        const trusted = index === 0 ? undefined : `${ownCommand} hook `;
        const found = takesPlugin(host)
          ? inPlugin(file, host, project, trusted)
          : inSettings(new SettingsFile(file), host, project, trusted);
        if (!found) return [];
        const ok = found.problems.length === 0;
        const caveat = host === "codex" ? " Whether Codex trusts it shows only in its /hooks." : "";
        const detail = found.problems.join(" ") || `It is in place, and blocked a canary.${caveat}`;
        return [{ host, file, ok, detail, layers: ok ? await layersOf(host, found) : undefined }];
      } catch (error) {
        return [{ host, file, ok: false, detail: messageOf(error) }];
      }
    }),
  );
  return (await Promise.all(reports)).flat();
}
