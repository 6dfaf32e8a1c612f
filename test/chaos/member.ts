import { appendFileSync, readdirSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { type Launched, launch, type Options } from "../support/processes.ts";
import type { SmallDisk } from "../support/small-disk.ts";
import type { Host } from "./network.ts";

const START_ATTEMPTS = 30;

export interface MemberPlan extends Options {
  kind: string;
  name: string;
  command: string[];
  ready: RegExp;
  logFile: string;
  host: Host;
  disk?: SmallDisk;
}

/** One process of the fleet. Like an orchestrator, it tries again when a start fails. */
export class Member {
  readonly plan: MemberPlan;
  /** How it ended when nobody had killed it. */
  readonly mishaps: string[] = [];
  process?: Launched;
  #serving?: Launched;
  #disposed = false;

  constructor(plan: MemberPlan) {
    this.plan = plan;
  }

  async start() {
    const { name, command, ready, logFile, host } = this.plan;
    for (let attempt = 1; !this.#disposed; attempt++, await sleep(500)) {
      // Else so many processes would starve the agents, and other tests.
      const started = launch([...host.enter, "nice", "-n", "4", ...command], this.plan);
      this.process = started;
      for (const stream of [started.child.stdout, started.child.stderr]) {
        stream.on("data", (text) => this.#disposed || appendFileSync(logFile, text));
      }
      try {
        await started.printed(ready);
      } catch (error) {
        if (attempt === START_ATTEMPTS) throw error;
        continue;
      }
      this.#serving = started;
      void started.finished.then(({ code }) => this.#serving === started && this.mishaps.push(`${name} died: ${code}`));
      return;
    }
  }

  async stop(signal: "SIGKILL" | "SIGTERM") {
    this.#serving = undefined;
    return this.process?.stop(signal);
  }

  async pauseUntil(over: Promise<unknown>) {
    this.process.child.kill("SIGSTOP");
    await over.finally(() => this.process.child.kill("SIGCONT"));
  }

  /** A signal takes a moment to stop every thread. */
  isFrozen() {
    const threads = `/proc/${this.process.child.pid}/task`;
    return readdirSync(threads).every((id) => /^State:\s+T/m.test(readFileSync(`${threads}/${id}/status`, "utf8")));
  }

  dispose() {
    this.#disposed = true;
    return this.stop("SIGKILL");
  }
}
