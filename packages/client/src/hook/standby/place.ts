// A standby is a hook process that stays for an agent's session, and answers its calls without loading anything. It keeps
// no decision or policy between calls. Any call that it does not answer is decided by the process that was started.
import { readlinkSync, unlinkSync } from "node:fs";
import { join } from "node:path";
import { fileNameFor } from "../../state.ts";
import type { Caller } from "../caller.ts";
import { readFlags, stateNamedBy } from "../flags.ts";

/** Set by the hook's build. */
declare const HOOK_BUILD: string;

/** The argument that makes the program a standby. It is no command for people. */
export const STANDBY_COMMAND = "hook-standby";
export const IDLE_MS = 5 * 60_000;

/** macOS has the lower limit, and a longer path is cut short without an error. */
const MOST_SOCKET_BYTES = 103;
/** A shell keeps these for itself, and they differ from one call to the next. */
const SHELLS_OWN = ["PWD", "OLDPWD", "SHLVL", "_"];

export interface Place {
  folder: string;
  socket: string;
  session: string;
  /** All that a process inherits and an answer can depend on. A standby serves only callers that have its own. */
  identity: string;
}

/** It goes through a file, so that only those who can write to the state folder are served. A socket does not prove that. */
export interface Request {
  input: string;
  cwd: string;
  caller: Caller;
}

/** What goes through the socket, as one line. The response comes back as another. */
export interface Notification {
  identity: string;
  file: string;
}

/** A container that shares the state folder sees other files, processes and ports. */
function namespace(kind: string): string | undefined {
  try {
    return readlinkSync(`/proc/self/ns/${kind}`);
  } catch {
    return undefined;
  }
}

/** A name for the session that a host's message belongs to. It only picks a standby, so the JSON need not be parsed. */
export function sessionIn(input: string): string {
  return fileNameFor(/"(?:session|conversation)_id": *"([^"]*)"/.exec(input)?.[1] ?? "");
}

export function standbyPlace(args: string[], session: string): Place | undefined {
  const flags = readFlags(args);
  if (flags.values["no-standby"]) return undefined;
  const program = [process.execPath, process.version, process.argv[1], HOOK_BUILD, ...args];
  const names = Object.keys(process.env).filter((name) => !SHELLS_OWN.includes(name));
  const environment = names.sort().map((name) => `${name}=${process.env[name]}`);
  const identity = JSON.stringify([program, environment, process.getuid?.(), ["mnt", "pid", "net"].map(namespace)]);
  const folder = join(stateNamedBy(flags), "standby");
  const socket = join(folder, `${session}.sock`);
  return Buffer.byteLength(socket) > MOST_SOCKET_BYTES ? undefined : { folder, socket, identity, session };
}

/** Whether it was this process that removed the file. Of a caller and a standby, the one that does so takes the request. */
export function claim(path: string): boolean {
  try {
    unlinkSync(path);
    return true;
  } catch {
    return false;
  }
}
