import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { constants, openSync } from "node:fs";
import { Socket } from "node:net";
import { constants as os } from "node:os";
import type { Duplex, Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";
import { HoldpointError } from "#protocol";
import type { Stream } from "../output.ts";
import { tieToThisProcess } from "../reaper.ts";
import type { Variables } from "./environment.ts";
import { leftovers } from "./leftovers.ts";
import type { Script } from "./script.ts";

// Bash says when it is ready and then waits for its script, which keeps the command out of the process list.
// Output goes to true pipes, since /dev/stdout and /dev/stderr cannot be opened on the sockets that Node makes.
const WAITING_SHELL = [
  "exec 5> >(:) 6> >(:)",
  "echo $$ >&3",
  "IFS= read -r -d '' holdpoint_setup && IFS= read -r -d '' holdpoint_command || exit 125",
  "exec >&5 2>&6 5>&- 6>&-",
  'eval "$holdpoint_setup"',
  "exec 3>&-",
  'eval "$holdpoint_command"',
].join("; ");
const BASH = ["bash", "--norc", "-c", WAITING_SHELL, "bash"];
// A sandbox ends with its first command. This one outlives the shell until descriptor 5 says that it has been looked into.
const KEEPER = [
  "bash",
  "--norc",
  "-c",
  'trap : HUP INT TERM; "$@" 5>&-; code=$?; echo >&5; read -r <&5; exit $code',
  "bash",
];
/** Bubblewrap's own process and the keeper. */
const LAST_OWN_PID = 2;
const PIPES = { stdout: 5, stderr: 6 } as const;

/** Without a sandbox, a process that left its group can hold the pipes open for ever. */
const DRAIN_MS = 2000;

/** The sandbox could not be set up. Nothing of the action has run. */
export class SetupError extends HoldpointError {
  readonly complaint: string;

  constructor(complaint: string) {
    super(
      "unavailable",
      `The sandbox did not start: ${complaint}. Run \`holdpoint doctor\` on the executor's machine.`,
    );
    this.complaint = complaint;
  }
}

/** A shell that has started, and has not yet been told what to run. */
export interface Shell {
  /** The file system as the shell sees it. Empty without a sandbox. */
  root: string;
  /** The sandbox's first process, as the machine numbers it. */
  init?: number;
  /** Resolves with the exit code once every process has ended and all output has been passed on. */
  run(setup: string, script: Script, listener: (stream: Stream, chunk: Buffer) => void): Promise<number>;
  /** After `run`, the command lines of the background processes that were ended with it. */
  ended: string[];
  kill(): void;
  /** Closes the descriptor 3 that its setup had, as the end of this process would. */
  letGo(): void;
}

/** Starts bash, under `bwrap` (a program and its arguments) if that is given. */
export async function startShell(bwrap: string[] | undefined, env: Variables): Promise<Shell> {
  const tie = bwrap && tieToThisProcess();
  const [program = "", ...args] = tie ? [...bwrap, ...tie.arguments, "--info-fd", "4", ...KEEPER, ...BASH] : BASH;
  const stdio = ["pipe", "ignore", "pipe", "pipe", ...(bwrap ? (["pipe", "pipe"] as const) : [])] as const;
  const child = spawn(program, args, { cwd: "/", env, detached: true, stdio: [...stdio] });
  child.stdin?.on("error", () => {});
  const exited = new Promise<number>((resolve) => {
    child.on("exit", (code, signal) => resolve(code ?? 128 + (signal ? os.signals[signal] : 0)));
  });
  child.on("error", () => tie?.release()).on("close", () => tie?.release());
  const { init, pid } = await handshake(child);
  // One that ends itself is given the time for that.
  if (!bwrap?.includes("--die-with-parent")) tie?.release();
  const root = init ? `/proc/${init}/root` : "";
  // When a sandbox's first process dies, the kernel ends all the others before bubblewrap exits.
  const kill = (): void => {
    if (child.exitCode === null && child.signalCode === null) killIfThere(init ?? -pid);
  };
  const letGo = (): void => void child.stdio[3]?.destroy();
  const ended: string[] = [];
  const noteLeftovers = async (): Promise<void> => {
    const lines = await leftovers(root, (each, group) => (init ? each > LAST_OWN_PID : group === pid));
    ended.push(...lines.map((line) => (line.includes(WAITING_SHELL) ? "a subshell" : line)));
  };
  const keeper = child.stdio.at(5) as Duplex | undefined;
  keeper?.on("error", () => {}).once("data", () => noteLeftovers().then(() => keeper.end("\n")));
  try {
    const pipes = Object.entries(PIPES).map(([stream, number]) => {
      const fd = openSync(`${root}/proc/${pid}/fd/${number}`, constants.O_RDONLY | constants.O_NONBLOCK);
      return { stream: stream as Stream, socket: new Socket({ fd, readable: true, writable: false }) };
    });
    const drained = Promise.all(pipes.map(({ socket }) => once(socket, "close")));
    const run: Shell["run"] = async (setup, { command, input }, listener) => {
      for (const { stream, socket } of pipes) socket.on("data", (chunk: Buffer) => listener(stream, chunk));
      child.stdin?.write(`${input === undefined ? "exec </dev/null\n" : ""}${setup}\0${command}\0`);
      child.stdin?.end(input);
      const exitCode = await exited;
      letGo();
      if (!init) await noteLeftovers().then(() => killIfThere(-pid));
      await Promise.race([drained, setTimeout(DRAIN_MS, undefined, { ref: false })]);
      for (const { socket } of pipes) socket.destroy();
      return exitCode;
    };
    return { root, init, run, ended, kill, letGo };
  } catch (error) {
    kill();
    throw error;
  }
}

/** `init` is the sandbox's first process as the machine numbers it, and `pid` is bash as it numbers itself. */
async function handshake(child: ChildProcess): Promise<{ init?: number; pid: number }> {
  const [, , errors, ready, info] = child.stdio as unknown as Readable[];
  const complaint = errors ? text(errors) : "";
  const failed = once(child, "close").then(
    async () => Promise.reject(new SetupError((await complaint).trim() || "it ended at once")),
    (error: Error) => Promise.reject(new SetupError(error.message)),
  );
  if (!ready) return failed;
  const [[pid], report] = await Promise.race([Promise.all([once(ready, "data"), info && text(info)]), failed]);
  return { init: report ? JSON.parse(report)["child-pid"] : undefined, pid: Number(String(pid)) };
}

function killIfThere(pid: number): void {
  try {
    process.kill(pid, "SIGKILL");
  } catch {
    // It has ended already.
  }
}
