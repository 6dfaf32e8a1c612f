import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, mkdirSync, openSync, readFileSync } from "node:fs";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { lackOfSpace } from "#bus";
import { HoldpointError } from "#protocol";

const START_MS = 60_000;
const STOP_MS = 5000;

/**
 * Runs the server beside a watcher that holds the far end of a pipe from this process. However this process ends,
 * kill -9 included, the pipe closes and the watcher kills the server's process group.
 */
const TETHER = 'exec 3<&0; (read -r _ <&3; kill -KILL 0) & exec "$@" </dev/null 3<&-';

export interface ServerPlan {
  name: string;
  command: string[];
  logFile: string;
  /** What it prints once it serves. */
  readyPattern: RegExp;
  /** What a person can do where its data is damaged. */
  ifDamaged: string;
  onReady?: () => Promise<void>;
}

/** A local server that starts again if it dies, once its disk has room, and never outlives this process. */
export class ServerProcess {
  readonly #plan: ServerPlan;
  readonly #onLost: (error: unknown) => void;
  #child?: ChildProcess;
  #stopping = false;

  /** `onLost` hears of a server that died and would not start again. */
  constructor(plan: ServerPlan, onLost: (error: unknown) => void) {
    this.#plan = plan;
    this.#onLost = onLost;
  }

  async start(): Promise<void> {
    const { name, command, logFile, readyPattern, ifDamaged } = this.#plan;
    mkdirSync(dirname(logFile), { recursive: true, mode: 0o700 });
    const log = openSync(logFile, "w", 0o600);
    // In a group of its own, so that Ctrl-C stops the services before their servers.
    const child = spawn("/bin/sh", ["-c", TETHER, name, ...command], { detached: true, stdio: ["pipe", log, log] });
    closeSync(log);
    this.#child = child;
    await once(child, "spawn");
    const deadline = Date.now() + START_MS;
    while (!readyPattern.test(readFileSync(logFile, "utf8"))) {
      if (hasEnded(child) || Date.now() > deadline) {
        const lastWords = readFileSync(logFile, "utf8").trim().split("\n").slice(-3).join("\n");
        child.kill("SIGKILL");
        const cause = `${name} did not start. ${logFile} ends with:\n${lastWords}`;
        throw new HoldpointError("unavailable", `${cause}\nIf its data is damaged, ${ifDamaged}.`);
      }
      await sleep(20);
    }
    child.once("exit", () => this.#restart().catch(this.#onLost));
    await this.#plan.onReady?.();
  }

  async #restart(): Promise<void> {
    if (this.#stopping) return;
    console.error(`${this.#plan.name} ended unexpectedly. Starting it again.`);
    const isFull = (): boolean => lackOfSpace(dirname(this.#plan.logFile), "") !== undefined;
    for (;;) {
      do await sleep(500);
      while (!this.#stopping && isFull());
      if (this.#stopping) return;
      try {
        return await this.start();
      } catch (error) {
        if (!isFull()) throw error;
      }
    }
  }

  async stop(): Promise<void> {
    this.#stopping = true;
    const child = this.#child;
    if (!child || hasEnded(child)) return;
    const impatience = setTimeout(() => child.kill("SIGKILL"), STOP_MS);
    child.kill("SIGINT");
    await once(child, "exit");
    clearTimeout(impatience);
  }
}

function hasEnded(child: ChildProcess): boolean {
  return child.exitCode !== null || child.signalCode !== null;
}
