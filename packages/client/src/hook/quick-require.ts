// The hook has one job and then exits, so it gains nothing from Node's asynchronous modules, and each of those takes
// milliseconds to load. The code that it shares with the services gets these in their place.
import type * as childProcess from "node:child_process";
import { accessSync, lstatSync, readdirSync, readFileSync, readlinkSync, realpathSync, statSync } from "node:fs";

type Exports = Record<PropertyKey, unknown>;
export type Load = (name: string) => Exports;

const LONGEST_TURN_MS = 100;
let turnStart = Date.now();

/** Timers get their turn between steps, so that a long count of files cannot outlast the hook's deadline. */
function inTurn<Args extends unknown[], Value>(step: (...args: Args) => Value): (...args: Args) => Promise<Value> {
  return async (...args) => {
    while (Date.now() - turnStart > LONGEST_TURN_MS) {
      await new Promise((resume) => setTimeout(resume));
      turnStart = Date.now();
    }
    return step(...args);
  };
}

type Done = (error: unknown, stdout: string, stderr: string) => void;

/** The error that `execFile` would give for this ending, by which callers tell a plain "no" from a failure. */
function errorOf({ error, status, signal }: childProcess.SpawnSyncReturns<string>): Error | null {
  if (error) return Object.assign(error, { killed: (error as NodeJS.ErrnoException).code === "ETIMEDOUT" });
  return status === 0 ? null : Object.assign(new Error("Command failed"), { code: status, signal, killed: false });
}

function quickModules(load: Load): Record<string, Exports | undefined> {
  const run = inTurn((file: string, args: string[], options: object) =>
    (load("node:child_process") as typeof childProcess).spawnSync(file, args, {
      ...options,
      encoding: "utf8",
      stdio: ["ignore", "pipe", "pipe"],
      killSignal: "SIGKILL",
    }),
  );
  return {
    "node:child_process": {
      execFile: (file: string, args: string[], options: object, done: Done) =>
        run(file, args, options).then(
          (ended) => done(errorOf(ended), ended.stdout ?? "", ended.stderr ?? ""),
          (error) => done(error, "", ""),
        ),
    },
    "node:crypto": {},
    "node:fs/promises": {
      access: inTurn(accessSync),
      lstat: inTurn(lstatSync),
      readdir: inTurn(readdirSync),
      readFile: inTurn(readFileSync),
      readlink: inTurn(readlinkSync),
      realpath: inTurn(realpathSync.native),
      stat: inTurn(statSync),
    },
    "node:module": {},
    "node:os": process.env.HOME && process.platform !== "win32" ? { homedir: () => process.env.HOME } : {},
  };
}

/** The `require` for Node's own modules. Of those above, the real one is loaded only for what is not there. */
export function quickRequire(load: Load): Load {
  const modules = quickModules(load);
  return (name) => {
    const quick = modules[name];
    return quick ? new Proxy(quick, { get: (_, key) => quick[key] ?? load(name)[key] }) : load(name);
  };
}
