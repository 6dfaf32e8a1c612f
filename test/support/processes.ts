import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, rmSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

export interface Finished {
  code: number | null;
  stdout: string;
  stderr: string;
}

export interface Options {
  env?: NodeJS.ProcessEnv;
  cwd?: string;
  input?: string;
}

/**
 * The developer's own Holdpoint settings must not reach a test. Those that only locate programs may.
 * Extra certificates are of no use on loopback, and reading them costs each Node process a tenth of a second.
 */
const inherited = Object.fromEntries(
  Object.entries(process.env).filter(
    ([name]) => !/^(HOLDPOINT_(?!CACHE|NATS_SERVER|TEMPORAL_CLI|BWRAP)|FORCE_COLOR|NODE_EXTRA_CA_CERTS)/.test(name),
  ),
);

/** A process that a test started, with its output so far. */
export function launch([program, ...args]: string[], { env, cwd, input }: Options = {}) {
  const child = spawn(program, args, { cwd, env: { ...inherited, ...env } });
  const output = { stdout: "", stderr: "" };
  for (const stream of ["stdout", "stderr"] as const) {
    child[stream].setEncoding("utf8").on("data", (text) => {
      output[stream] += text;
    });
  }
  child.stdin.on("error", () => {}).end(input);
  const finished: Promise<Finished> = once(child, "close").then(([code]) => ({ code, ...output }));
  let ended = false;
  void finished.then(() => {
    ended = true;
  });
  return {
    child,
    output,
    finished,
    /** Resolves once the process has printed this, and fails if it ends first. */
    async printed(pattern: RegExp) {
      while (!pattern.test(output.stdout + output.stderr)) {
        if (ended) throw new Error(`${program} ended before printing ${pattern}:\n${output.stdout}${output.stderr}`);
        await sleep(20);
      }
    },
    stop(signal: NodeJS.Signals = "SIGTERM") {
      child.kill(signal);
      return finished;
    },
  };
}
export type Launched = ReturnType<typeof launch>;

function liveProcesses() {
  return readdirSync("/proc")
    .filter((name) => /^\d+$/.test(name))
    .flatMap((pid) => {
      try {
        const stat = readFileSync(`/proc/${pid}/stat`, "utf8");
        const [state, parent] = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
        const command = readFileSync(`/proc/${pid}/cmdline`, "utf8").split("\0");
        return state === "Z" ? [] : [{ pid: Number(pid), parent: Number(parent), command }];
      } catch {
        return [];
      }
    });
}

export function descendantsOf(pid: number, all = liveProcesses()): typeof all {
  return all.filter(({ parent }) => parent === pid).flatMap((child) => [child, ...descendantsOf(child.pid, all)]);
}

export function survivors(pids: number[]) {
  return liveProcesses().filter(({ pid }) => pids.includes(pid));
}

function environmentOf(pid: number) {
  try {
    return readFileSync(`/proc/${pid}/environ`, "utf8").split("\0");
  } catch {
    return [];
  }
}

/** The ids of processes that have this argument and this `NAME=value`, which marks them as a test's own. */
export function processesWith(argument: string, variable: string) {
  return liveProcesses()
    .filter(({ pid, command }) => command.includes(argument) && environmentOf(pid).includes(variable))
    .map(({ pid }) => pid);
}

/** Removes a test's folder. First it ends the standbys that hooks left in it, which may be just adding their sockets. */
export async function removeScratch(root: string) {
  const isOwn = (pid: number, command: string[]) =>
    [...command, ...environmentOf(pid)].some((text) => text.includes(`${root}/`));
  const standbys = liveProcesses()
    .filter(({ pid, command }) => command.includes("hook-standby") && isOwn(pid, command))
    .map(({ pid }) => pid);
  for (const pid of standbys) {
    try {
      process.kill(pid, "SIGKILL");
    } catch {
      // It has just ended by itself.
    }
  }
  while (survivors(standbys).length > 0) await sleep(10);
  rmSync(root, { recursive: true, force: true });
}
