import { basename, dirname, join, resolve } from "node:path";
import { quote } from "shlex";
import { isWithin } from "#protocol";
import { type Mount, mountOf } from "../contain/mounts.ts";
import { statIfThere } from "../paths.ts";
import type { Confinement } from "./reach.ts";

export interface Run {
  /** The start and the end of what it printed. */
  output: string;
  exitCode: number;
  cwd: string;
  home: string;
  /** The unread code, as `allow --command` would name it. */
  code: string;
  /** What this Holdpoint is called on a command line. */
  program: string;
}

const MOST_EXPLAINED = 3;
const READ_ONLY = /Read-only file system|\bEROFS\b|resource busy|\bEBUSY\b/i;
const UNREACHABLE =
  /Permission denied|No such file|Connection refused|\b(?:EACCES|ENOENT|ECONNREFUSED)\b|unix:\/\/|\.sock\b/i;
const NEEDS_MORE: [sign: RegExp, what: string][] = [
  [/Cannot connect to (?:the Docker daemon|Podman)|docker\.sock|valid Docker environment/i, "Docker's socket"],
  [
    /Permission denied \(publickey|correct access rights|Host key verification failed|to your authentication agent/i,
    "SSH keys and the SSH agent",
  ],
  [/gpg failed to sign|No secret key/i, "signing keys"],
  [
    /Unable to locate credentials|Could not load credentials|could not read Username|gh auth login|\bE401\b|ENEEDAUTH/i,
    "stored credentials",
  ],
  [/"no new privileges" flag|must be owned by uid 0|Failed to connect to (?:the )?bus/i, "sudo and system services"],
];

/** The paths that a message names, in its order. Quoted ones may hold spaces, and where there are any only they count. */
function pathsIn(line: string, cwd: string): string[] {
  const quoted = [...line.matchAll(/(?<!\w)['"`‘]([^'"`’]+)['"`’]/g)].map(([, text = ""]) => text);
  const bare = line.match(/(?<![\w.~-])(?:\/|\.{1,2}\/|[\w.-]+\/)[\w.@+/-]+|[\w.-]+(?=: Read-only)/g) ?? [];
  // In "/bin/sh: line 1: x: Read-only file system", the first is the program.
  return (quoted.length > 0 ? quoted : bare.slice(-1)).map((path) => resolve(cwd, path));
}

/** The narrowest folder that would let the write through: the nearest that exists, unless that is the whole home. */
function folderFor(path: string, home: string): string {
  const stats = statIfThere(path);
  if (stats?.isDirectory() || dirname(path) === home || dirname(path) === "/") return path;
  return folderFor(dirname(path), home);
}

function refusedWrite(path: string, mount: Mount, { workspace, unsaved, guarded }: Confinement, run: Run): string {
  const allow = (folder: string): string => `\`${run.program} allow --folder ${quote(folder)}\``;
  if (unsaved.includes(mount.path))
    return `${mount.path} is too large to save, so it is read-only to this command. If it may change with no undo, your user can run ${allow(mount.path)}.`;
  if (/\.git\/(?:.*\/)?(?:hooks|config)/.test(mount.path))
    return `Git's hooks and settings are read-only to this command, so any change to them was not made. If one was meant, run the git command by itself, or your user can run ${allow(mount.path)}.`;
  if (isWithin(mount.path, workspace) || guarded.includes(mount.path))
    return `${mount.path} holds an agent's settings, which this command may not change. Ask your user to make the change, or to run ${allow(mount.path)}.`;
  return `This command may write only in the workspace, temporary folders and package caches, and not ${path}. If it should, your user can run ${allow(folderFor(path, run.home))}.`;
}

/** Says what the sandbox probably refused, and how to ask for it. The kernel reports no refusals, so this reads the output. */
export function explainRefusal(run: Run, confinement: Confinement, mounts: Mount[]): string | undefined {
  const lines = run.output.split("\n");
  const unconfine = `your user can run \`${run.program} allow --command ${quote(run.code)}\`, which lets it run unconfined in this project`;
  const mounted = (sign: RegExp): { path: string; mount?: Mount }[][] =>
    lines
      .filter((line) => sign.test(line))
      .slice(0, 20)
      .map((line) => pathsIn(line, run.cwd).map((path) => ({ path, mount: mountOf(mounts, path) })));
  const writes = mounted(READ_ONLY).flatMap((named) => {
    // A program that copies or moves names its target last.
    const refused = named.findLast(({ mount }) => mount?.type === "read");
    return refused?.mount ? refusedWrite(refused.path, refused.mount, confinement, run) : [];
  });
  if (writes.length > 0) return [...new Set(writes)].slice(0, MOST_EXPLAINED).join(" ");
  if (run.exitCode === 0) return undefined;
  const [, needed] = NEEDS_MORE.find(([sign]) => sign.test(run.output)) ?? [];
  if (needed) return `This command has no access to ${needed}. Run the part that needs it by itself, or ${unconfine}.`;
  const hidden = [...mounted(UNREACHABLE), ...mounted(READ_ONLY)]
    .flat()
    .find(
      ({ path, mount }) => mount?.type === "mask" || (mount?.type === "empty" && /sock|PGSQL/.test(basename(path))),
    );
  if (hidden && isWithin(hidden.path, confinement.state)) return "Holdpoint's own files are hidden from this command.";
  if (hidden?.mount) {
    const path = hidden.mount.type === "mask" ? hidden.mount.path : join(hidden.path, "..");
    return `${hidden.path} is hidden from this command, as credentials and other programs' sockets are. Run the part that needs it by itself. To let this project's code read and write it, your user can run \`${run.program} allow --folder ${quote(path)}\`.`;
  }
  return lines.some((line) => /Read-only file system|\bEROFS\b/i.test(line))
    ? `This command may write only in the workspace, temporary folders and package caches. If it needs more, ${unconfine}.`
    : undefined;
}
