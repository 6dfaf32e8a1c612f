import { spawnSync } from "node:child_process";
import { readFileSync, readlinkSync } from "node:fs";
import { homedir } from "node:os";
import { basename, join, resolve } from "node:path";
import { isObject, readText } from "../state.ts";
import type { Caller } from "./caller.ts";
import type { Fields } from "./host.ts";

const SHELLS = /^(?:ba|da|z|k)?sh$/;
const MOST_SHELLS = 4;
const LOOK_UP_MS = 2000;
const TERMINAL = /^\/dev\/(?:pts\/|tty|console)/;

export function expand(folder: string, from: string): string {
  return resolve(from, folder.replace(/^~(?=\/|$)/, homedir()));
}

/** Those of a host's settings files that mention a folder. Most do not, and are then left unparsed. */
export async function settingsNamingFolders(paths: string[]): Promise<Fields[]> {
  const found = paths.map(readText).filter((text): text is string => /Director(?:y|ies)"/.test(text ?? ""));
  if (found.length === 0) return [];
  const { parse } = await import("jsonc-parser");
  return found.map((text): unknown => parse(text.replace(/^\uFEFF/, ""))).filter(isObject);
}

/** The program that started this hook, looking through shells. Only Linux tells. */
function hostProcess(pid: number, depth = 0): { pid: number; args: string[] } {
  try {
    const args = readFileSync(`/proc/${pid}/cmdline`, "utf8").split("\0");
    if (depth > MOST_SHELLS || !SHELLS.test(basename(args[0] ?? ""))) return { pid, args };
    return hostProcess(Number(/^PPid:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]), depth + 1);
  } catch {
    return { pid, args: [] };
  }
}

function outputOf(program: string, args: string[]): string {
  return spawnSync(program, args, { encoding: "utf8", timeout: LOOK_UP_MS }).stdout ?? "";
}

/** The id of the host's process, which ends with the agent's session. */
export function hostPid({ parent }: Caller): number {
  if (process.platform === "linux") return hostProcess(parent).pid;
  let pid = parent;
  for (let depth = 0; depth <= MOST_SHELLS; depth++) {
    const [, above, program = ""] =
      /(\d+) +(.*)/.exec(outputOf("/bin/ps", ["-o", "ppid=,comm=", "-p", `${pid}`])) ?? [];
    if (!SHELLS.test(basename(program))) break;
    pid = Number(above);
  }
  return pid;
}

/** Folders that the person added when starting the host, which it does not pass on to hooks. */
export function launchFolders({ parent }: Caller, flag: string): string[] {
  return hostProcess(parent).args.flatMap((arg, index, args) => {
    if (arg.startsWith(`${flag}=`)) return [arg.slice(flag.length + 1)];
    return args[index - 1] === flag && arg ? [arg] : [];
  });
}

/** The folder that the host was started in, if it is this program. */
export function launchFolder(caller: Caller, program: string): string | undefined {
  const { pid, args } = hostProcess(caller.parent);
  if (basename(args[0] ?? "") !== program) return undefined;
  return resolve(
    readlinkSync(`/proc/${pid}/cwd`),
    ["--cd", "-C"].flatMap((flag) => launchFolders(caller, flag))[0] ?? ".",
  );
}

/** `ps` does not say where an argument ends, so a word of a prompt can pass for a flag. That must never allow more. */
function commandWords(pid: number): string[] {
  if (process.platform === "linux") return hostProcess(pid).args;
  return outputOf("/bin/ps", ["-ww", "-o", "args=", "-p", `${pid}`]).match(/\S+/g) ?? [];
}

/** What a process has as its standard input and output, as far as this system tells. */
function standardStreams(pid: number): string[] {
  try {
    if (process.platform === "linux") return [0, 1].map((stream) => readlinkSync(`/proc/${pid}/fd/${stream}`));
    return outputOf("/usr/sbin/lsof", ["-a", "-p", `${pid}`, "-d", "0,1", "-Fn"]).match(/(?<=^n).*/gm) ?? [];
  } catch {
    return [];
  }
}

/** Whether a person sits at the host: it reads and writes a terminal, and is seen to lack the flags that make it run unattended. */
export function isAttended(caller: Caller, unattendedFlags: RegExp): boolean {
  if (!caller.hasTerminal) return false;
  const pid = hostPid(caller);
  const words = commandWords(pid);
  if (words.length === 0 || words.some((word) => unattendedFlags.test(word))) return false;
  return standardStreams(pid).every((name) => TERMINAL.test(name));
}

export function hostHome(variable: string, name: string): string {
  return process.env[variable] || join(homedir(), name);
}

export function copilotHome(): string {
  return hostHome("COPILOT_HOME", ".copilot");
}

export function opencodeHome(): string {
  return join(hostHome("XDG_CONFIG_HOME", ".config"), "opencode");
}

export function piHome(): string {
  return expand(hostHome("PI_CODING_AGENT_DIR", ".pi/agent"), ".");
}

export function geminiHome(): string {
  return join(process.env.GEMINI_CLI_HOME || homedir(), ".gemini");
}
