import { type ChildProcess, spawn } from "node:child_process";
import { existsSync, fstatSync } from "node:fs";
import { constants } from "node:os";
import type { Readable, Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { isatty } from "node:tty";
import { join as quoteAll } from "shlex";
import { FIRST_INPUT, type Reach, STATUS_DESCRIPTOR, textOf, tieToThisProcess } from "#sandbox/confine";
import type { Relay } from "./relay.ts";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"] as const;
/** Output that is still open after this much quiet belongs to a process in the background. */
const QUIET_MS = 150;
const LONGEST_DRAIN_MS = 1000;
/** Time enough to see that a signal went to the whole process group, and needs no passing on. */
const GROUP_MS = 30;

// Node gives a child sockets, on which `echo > /dev/stderr` fails. So the command writes to pipes, which `cat` empties.
const pipeTo = (descriptor: number): string =>
  `>(trap '' INT TERM HUP QUIT; exec cat >&${descriptor} 2>&- 3>&- 4>&- 5>&- 6>&-)`;
// In two steps, or bash would leave the command a second descriptor of each pipe, which no redirect closes.
const PLUMBING = {
  merged: `exec > ${pipeTo(1)} 2>&1; exec "$@"`,
  apart: `exec 2> ${pipeTo(2)}; exec > ${pipeTo(1)}; exec "$@"`,
  // A terminal needs none, and `script` would wait for `cat` as for a child of its own, without end.
  terminal: 'exec "$@"',
};

export interface Launch {
  command: string[];
  /** `program` is the command line that starts bubblewrap. */
  sandbox?: { program: string[]; reach: Reach };
  /** Its standard input, where that is not this process's own. */
  input?: number;
  relay: Relay;
  /** The command line of a process that goes on relaying what is left in the background. */
  successor: string[];
}

export interface Exit {
  exitCode: number;
  signal?: NodeJS.Signals;
}
export type Ending = Exit | { setupFailure: string };

/** Output can be masked only on its way out of a terminal, so the command gets one of its own, from `script`. */
function onTerminal(command: string[]): string[] | undefined {
  if (!isatty(0) || !isatty(1) || !existsSync("/usr/bin/script")) return undefined;
  if (process.platform !== "linux") return ["/usr/bin/script", "-q", "/dev/null", ...command];
  const line = `exec ${quoteAll(["env", `SHELL=${process.env.SHELL ?? "/bin/sh"}`, ...command])}`;
  return ["env", "SHELL=/bin/sh", "/usr/bin/script", "-qefc", line, "/dev/null"];
}

function goToOnePlace(): boolean {
  const [out, error] = [fstatSync(1), fstatSync(2)];
  return out.dev === error.dev && out.ino === error.ino;
}

function signalTo(pid: number | undefined, signal: NodeJS.Signals | 0): boolean {
  try {
    return pid !== undefined && process.kill(pid, signal);
  } catch {
    return false;
  }
}

/** What bubblewrap says of its child. It gives an exit code only if the command was started. */
function statusOf(child: ChildProcess): { pid(): number | undefined; hasRun: Promise<boolean> } {
  let text = "";
  const stream = (child.stdio[STATUS_DESCRIPTOR] as Readable).on("error", () => {});
  stream.on("data", (chunk) => (text += chunk));
  return {
    pid: () => Number(/"child-pid": *(\d+)/.exec(text)?.[1]) || undefined,
    hasRun: new Promise((resolve) => {
      stream.on("data", () => text.includes("exit-code") && resolve(true)).on("close", () => resolve(false));
    }),
  };
}

/** Runs a command with this process's input, environment and folder, and passes its output and signals on. */
export async function launch({ command, sandbox, input: given, relay, successor }: Launch): Promise<Ending> {
  const withTerminal = !relay.isCaptured && given === undefined && onTerminal(command);
  const inner = withTerminal || command;
  const tie = sandbox && tieToThisProcess();
  const whole = tie ? [...sandbox.program, ...tie.arguments, ...sandbox.reach.arguments, "--", ...inner] : inner;
  const plumbing = withTerminal ? "terminal" : !relay.isCaptured && goToOnePlace() ? "merged" : "apart";
  const extra = sandbox ? Array<"pipe">(1 + sandbox.reach.inputs.length).fill("pipe") : [];
  // -p keeps this bash from reading BASH_ENV, which the command's own shell does.
  const child = spawn("bash", ["--norc", "-pc", PLUMBING[plumbing], "holdpoint", ...whole], {
    stdio: [given ?? "inherit", "pipe", "pipe", ...extra],
  });
  const exit = new Promise<[number | null, NodeJS.Signals | null]>((resolve, reject) => {
    child.on("error", reject).on("exit", (code, signal) => resolve([code, signal]));
  });
  for (const [index, input] of sandbox?.reach.inputs.entries() ?? []) {
    const stream = (child.stdio[FIRST_INPUT + index] as Writable).on("error", () => {});
    stream.write(input, () => stream.destroy());
  }
  const status = sandbox && statusOf(child);
  const passOn = (signal: NodeJS.Signals): void =>
    void setTimeout(() => child.signalCode ?? signalTo(status?.pid() ?? child.pid, signal), GROUP_MS);
  for (const signal of SIGNALS) process.on(signal, passOn);

  let complaint: Buffer | undefined;
  let isFirst = sandbox !== undefined;
  const holds = (chunk: Buffer): boolean => {
    const isComplaint =
      isFirst && /^(?:bwrap|nsenter|holdpoint: line \d+): [^\n]*\n/.test(chunk.toString("latin1", 0, 4096));
    [isFirst, complaint] = [false, isComplaint ? chunk : complaint];
    return isComplaint;
  };
  const streams = [child.stdout, child.stderr] as Readable[];
  const passes = streams.map((stream, index) => relay.pass(stream, index + 1, holds));

  const [code, signal] = await exit;
  // A signal may have ended bubblewrap while it started, and left its child waiting.
  if (!signal) tie?.release();
  // A signal to the whole group ends bubblewrap at once, while the command may still be tidying up.
  const isRunning = (pid?: number): boolean => signalTo(pid, 0) && !/\) Z /.test(textOf(`/proc/${pid}/stat`));
  while (signal && signal !== "SIGKILL" && isRunning(status?.pid())) await sleep(GROUP_MS);
  for (const name of SIGNALS) process.off(name, passOn);
  const ended = Promise.all(passes.map((pass) => pass.ended)).then(() => true);
  if (!(await drained(ended, relay))) {
    for (const stream of streams) stream.removeAllListeners("data").pause();
    await Promise.all(passes.map((pass) => pass.flush()));
    const [program = "", ...args] = successor;
    const open = streams.map((stream) => (stream.destroyed ? "ignore" : stream));
    const onward = relay.isCaptured ? "ignore" : "inherit";
    spawn(program, args, { cwd: "/", stdio: ["ignore", onward, onward, ...open] }).on("error", () => {});
  }
  if (!signal && status && !(await status.hasRun))
    return { setupFailure: String(complaint ?? "it gave no reason").trim() };
  if (complaint) relay.say(complaint);
  return { exitCode: code ?? 128 + constants.signals[signal ?? "SIGKILL"], signal: signal ?? undefined };
}

async function drained(ended: Promise<boolean>, relay: Relay): Promise<boolean> {
  const exitedAt = Date.now();
  while (Date.now() - Math.max(relay.lastDataAt, exitedAt) < QUIET_MS && Date.now() - exitedAt < LONGEST_DRAIN_MS)
    if (await Promise.race([ended, sleep(GROUP_MS, false)])) return true;
  return false;
}
