// Bubblewrap forks, and its child waits to be told to go on. If this process dies just then, the parent dies too, of
// --die-with-parent or of a report that nobody reads, and the child waits for ever: its own death signal comes later.
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import type { Socket } from "node:net";

// Each line lists the marks in force. A process that is just changing programs shows no command line, hence the repeats.
const REAPER = `while read -r line; do marks=$line; done
[ -n "$marks" ] && for pause in 0.05 0.2 1 0; do
  for file in $(printf '%s\\n' $marks | grep -lsF -f - /proc/[0-9]*/cmdline); do
    pid=\${file#/proc/}; kill -KILL "\${pid%/cmdline}"
  done
  sleep $pause
done`;

const marks = new Set<string>();
let lifeline: Socket | undefined;

export interface Tie {
  /** For bubblewrap. They change nothing, but mark its own processes. */
  arguments: string[];
  /** For a sandbox that has ended, or is to outlive this process. */
  release(): void;
}

/** Call it before starting a bubblewrap, whose processes are then killed when this one ends, however it does. */
export function tieToThisProcess(): Tie {
  const mark = `HOLDPOINT_${randomUUID().replaceAll("-", "")}`;
  const tell = (): void => void lifeline?.write(`${[...marks].join(" ")}\n`);
  lifeline ??= startReaper();
  marks.add(mark);
  tell();
  return { arguments: ["--unsetenv", mark], release: () => void (marks.delete(mark) && tell()) };
}

function startReaper(): Socket | undefined {
  const env = { PATH: `/usr/bin:/bin:${process.env.PATH ?? ""}` };
  // In a session of its own, it outlives a signal to this process's group.
  const child = spawn("/bin/sh", ["-c", REAPER, "holdpoint-reaper"], {
    cwd: "/",
    env,
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  const input = child.stdin as Socket | undefined;
  const forget = (): void => {
    if (lifeline === input) lifeline = undefined;
  };
  child.on("error", forget).on("exit", forget).unref();
  return input?.on("error", () => {}).unref();
}
