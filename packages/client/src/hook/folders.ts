import { spawnSync } from "node:child_process";
import { readFileSync, readlinkSync } from "node:fs";
import { homedir } from "node:os";
import { basename, join, resolve } from "node:path";
import { isObject, readText } from "../state.ts";
import type { Caller } from "./caller.ts";
import type { Fields } from "./host.ts";

const SHELLS = /^(?:ba|da|z|k)?sh$/;
const MOST_SHELLS = 4;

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

/** The id of the host's process, which ends with the agent's session. */
export function hostPid({ parent }: Caller): number {
  if (process.platform === "linux") return hostProcess(parent).pid;
  let pid = parent;
  for (let depth = 0; depth <= MOST_SHELLS; depth++) {
    const { stdout } = spawnSync("/bin/ps", ["-o", "ppid=,comm=", "-p", String(pid)], { encoding: "utf8" });
    const [, above, program = ""] = /(\d+) +(.*)/.exec(stdout ?? "") ?? [];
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

/** Whether a person sits at the host: it has a terminal, and none of the flags that make it run unattended. */
export function isAttended({ parent, hasTerminal }: Caller, unattendedFlags: RegExp): boolean {
  return hasTerminal && !hostProcess(parent).args.some((arg) => unattendedFlags.test(arg));
}

export function hostHome(variable: string, name: string): string {
  return process.env[variable] || join(homedir(), name);
}

export function geminiHome(): string {
  return join(process.env.GEMINI_CLI_HOME || homedir(), ".gemini");
}
