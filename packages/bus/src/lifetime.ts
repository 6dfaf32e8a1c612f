import { setMaxListeners } from "node:events";
import type { Logger } from "pino";

/** What a service has running, so that it can stop in order: take no more, finish what it has, then close. */
export class Lifetime {
  readonly #stopping = new AbortController();
  readonly #closers: (() => unknown)[] = [];
  readonly #log: Logger;
  readonly #waitingForTasks: (() => void)[] = [];
  #tasks = 0;

  constructor(log: Logger) {
    this.#log = log;
    setMaxListeners(0, this.#stopping.signal);
  }

  /** Fires when the service should take no more work. */
  get stopping(): AbortSignal {
    return this.#stopping.signal;
  }

  /** Calls `stopIntake` when stopping begins. Returns a function that calls it early. */
  whenStopping(stopIntake: () => void): () => void {
    if (this.stopping.aborted) stopIntake();
    this.stopping.addEventListener("abort", stopIntake);
    return () => {
      this.stopping.removeEventListener("abort", stopIntake);
      stopIntake();
    };
  }

  /** Lets a task run in the background. Stopping waits for it, and a failure is logged. */
  track(task: Promise<unknown>): void {
    this.#tasks++;
    task.then(this.#ended, this.#failed);
  }

  readonly #ended = (): void => {
    if (--this.#tasks === 0) for (const wake of this.#waitingForTasks.splice(0)) wake();
  };

  readonly #failed = (err: unknown): void => {
    this.#log.error({ err }, "A background task failed.");
    this.#ended();
  };

  /** Closers run after the tasks have ended, the last one first. */
  onClose(close: () => unknown): void {
    this.#closers.unshift(close);
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    while (this.#tasks > 0) await new Promise<void>((wake) => this.#waitingForTasks.push(wake));
    for (const close of this.#closers.splice(0)) {
      try {
        await close();
      } catch (err) {
        this.#log.warn({ err }, "Something did not close cleanly.");
      }
    }
  }
}
