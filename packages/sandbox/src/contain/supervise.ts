import { quote } from "shlex";
import { redact } from "#effects";
import { clip, type Result } from "#protocol";
import { FLOOR_BYTES, freeBytes, shortage } from "../free-space.ts";
import { CANCELLED, type Ending, formatBytes, overLimit, type RunLimits } from "../limits.ts";
import { type Output, withNotes } from "../output.ts";
import { type DiskGuard, outOfRoom, type Writer } from "./disk-guard.ts";
import { KILLED_BY_SIGXFSZ, wasRefusedGrowth } from "./file-size.ts";
import type { Script } from "./script.ts";
import type { Shell } from "./shell.ts";
import { type Watched, watch } from "./watchdog.ts";

export interface Supervision {
  script: Script;
  /** Shell that runs before the script. */
  setup: string;
  cwd: string;
  limits: RunLimits;
  output: Output;
  signal: AbortSignal;
  /** How long it has waited for people, which does not count toward its time. */
  heldMs?(): number;
  /** How long it has to end itself, once it is let go of. Without it, an early end is a kill. */
  graceMs?: number;
  /** Absent without a sandbox, where only time and output can be limited. */
  disk?: Pick<Watched, "written" | "baseBytes"> & { guard: DiskGuard; writer: Writer };
}

export interface Supervised {
  result: Result;
  /** Set when the run was ended early. */
  ending?: Ending;
}

const MOST_NAMED = 5;
/** A file that grows by writing gets past the floor, so that the guard sees it whatever its writer makes of the error. */
const PAST_FLOOR_BYTES = 16 * 2 ** 20;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Runs a script to its end or to a limit. */
export async function supervise(shell: Shell, supervision: Supervision): Promise<Supervised> {
  const { script, cwd, limits, output, signal, disk } = supervision;
  let ending: Ending | undefined;
  const end = (why: Ending): void => {
    if (ending) return;
    ending = why;
    if (supervision.graceMs === undefined) shell.kill();
    else setTimeout(shell.kill, supervision.graceMs).unref();
    shell.letGo();
  };
  const cancel = (): void => end(CANCELLED);
  const startedAt = Date.now();
  let timer: NodeJS.Timeout | undefined;
  const checkTime = (): void => {
    const left = startedAt + limits.seconds * 1000 + (supervision.heldMs?.() ?? 0) - Date.now();
    if (left > 0) timer = setTimeout(checkTime, Math.min(left, LONGEST_TIMER_MS));
    else end(overLimit("time", limits));
  };
  checkTime();
  const stopWatching = disk && watch({ root: shell.root, limits, ...disk }, end);
  // Told a second time, it has gone on writing in its time of grace.
  const leaveGuard = disk?.guard.watch(disk.writer, (why) => (ending ? shell.kill() : end(why)));
  const free = disk ? freeBytes(disk.writer.scratch) : Number.POSITIVE_INFINITY;
  signal.addEventListener("abort", cancel);
  if (signal.aborted) cancel();

  const setup = `${disk ? kernelLimits(limits, free) : ""}${supervision.setup}cd -- ${quote(cwd)} || exit 125`;
  const exitCode = await shell.run(setup, script, (stream, chunk) => {
    output.push(stream, chunk);
    if (output.bytes > limits.outputBytes) end(overLimit("output", limits));
  });
  clearTimeout(timer);
  stopWatching?.();
  signal.removeEventListener("abort", cancel);
  await leaveGuard?.();
  // A run with a grace period has a watcher of its own in the background.
  const ended = ending || supervision.graceMs !== undefined ? [] : shell.ended;
  const result = withNotes(output.finish(ending ?? exitCode), endedNotes(ended, output));
  if (ending || largestFile(limits, free) >= 2 * limits.diskBytes || !wasRefusedGrowth(result))
    return { result, ending };
  const largest = formatBytes(largestFile(limits, free));
  // Words in its output prove nothing: a test, or an old log, may hold them.
  if (exitCode !== KILLED_BY_SIGXFSZ)
    return { result: withNotes(result, [`No file could grow past ${largest}, because ${shortage(free)}`]) };
  ending = outOfRoom(`at a file of over ${largest}`, free);
  return { result: withNotes({ ...result, exitCode: ending.exitCode }, [ending.why]), ending };
}

function endedNotes(ended: string[], output: Output): string[] {
  if (ended.length === 0) return [];
  const names = [...new Set(ended)];
  const named = names.slice(0, MOST_NAMED).map((line) => clip(redact(output.hide(line)), 100));
  const what = ended.length === 1 ? "1 background process was" : `${ended.length} background processes were`;
  const next = "Nothing outlives its command, so start a server and use it in one command, or `wait`.";
  return [`${what} ended with the command: ${named.join("; ")}${names.length > MOST_NAMED ? "; …" : ""}. ${next}`];
}

/** The kernel refuses more, even of one call to `fallocate`, which no watching could catch. */
function largestFile({ diskBytes }: RunLimits, free: number): number {
  return Math.min(2 * diskBytes, Math.max(free - FLOOR_BYTES, 0) + PAST_FLOOR_BYTES);
}

/** Backstops between two samples, set wide so that the watchdog, which can say why, comes first. */
function kernelLimits(limits: RunLimits, free: number): string {
  const threadsPerProcess = 16;
  return [
    "ulimit -c 0",
    `ulimit -f ${Math.ceil(largestFile(limits, free) / 1024)}`,
    `ulimit -u ${Math.max(limits.processes * threadsPerProcess, 4096)}`,
    "echo 1000 >/proc/self/oom_score_adj",
  ]
    .map((line) => `{ ${line}; } 2>/dev/null\n`)
    .join("");
}
