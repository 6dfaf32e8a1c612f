import { setTimeout as sleep } from "node:timers/promises";
import { HoldpointError, isSettled, messageOf, type Proposal, type Status, sha256, toErrorReply } from "#protocol";
import { isPassingTrouble } from "../agent-client.ts";
import type { Holdpoint } from "../client.ts";
import { readTask } from "./envelope.ts";
import { type Line, LineReader } from "./line-reader.ts";
import { Ledger, type Mailbox } from "./mailbox.ts";

const POLL_MS = 200;
const RETRY_MS = 2000;
/** Errors that are the task's own. Any other is an outage, which must not cost a task its turn. */
const TASKS_FAULT = /^(?:invalid_|too_|conflict)/;

interface BridgeOptions {
  state: string;
  /** Handle what is there, wait for it to end, and return. */
  once: boolean;
  tell(news: { line: number; taskId?: string; state: string; message?: string }): void;
}

/** Carries tasks from a mailbox to Holdpoint in order, and results back. A task that waits for a person is passed. */
export class Bridge {
  readonly #mailbox: Mailbox;
  readonly #client: Holdpoint;
  readonly #options: BridgeOptions;
  readonly #ledger: Ledger;
  readonly #seen = new Set<string>();
  readonly #waiting = new Set<Promise<void>>();
  #failure: { error: unknown } | undefined;

  constructor(mailbox: Mailbox, client: Holdpoint, options: BridgeOptions) {
    this.#mailbox = mailbox;
    this.#client = client;
    this.#options = options;
    this.#ledger = new Ledger(options.state, mailbox);
  }

  async run(): Promise<void> {
    const reader = new LineReader(this.#mailbox.tasksFile);
    while (!this.#failure) {
      for (const line of reader.read()) await this.#take(line);
      if (this.#options.once) break;
      await sleep(POLL_MS);
    }
    if (!this.#failure) await Promise.all(this.#waiting);
    if (this.#failure) throw this.#failure.error;
  }

  async #take({ number: line, bytes }: Line): Promise<void> {
    const task = readTask(bytes);
    const { taskId } = task;
    const { tell } = this.#options;
    if (taskId === undefined)
      return tell({ line, state: "invalid", message: "error" in task ? task.error.message : "" });
    if (this.#seen.has(taskId))
      return tell({ line, taskId, state: "skipped", message: "Its task_id was used before." });
    if (this.#ledger.has(taskId)) return void this.#seen.add(taskId);
    const hasResult = this.#mailbox.hasResult(taskId);
    // Nothing was proposed, so the id can be used again once its result is removed.
    if ("error" in task) return hasResult ? undefined : this.#refuse(line, taskId, task);
    if (hasResult) {
      const message = `results/${taskId}.json is there already. Give the task a new task_id.`;
      return tell({ line, taskId, state: "skipped", message });
    }
    this.#seen.add(taskId);
    // Nothing runs whose result could not be written.
    this.#mailbox.resultsFolder();
    // The id is the same after a restart, so the task is followed and not run again.
    const proposal = { ...task.proposal, id: `task-${sha256(`${this.#mailbox.root}\0${taskId}`).slice(0, 24)}` };
    await this.#carry(line, taskId, proposal);
  }

  #refuse(line: number, taskId: string, { error }: ReturnType<typeof toErrorReply>): void {
    this.#mailbox.writeResult(taskId, { state: "invalid", error });
    this.#options.tell({ line, taskId, state: "invalid", message: error.message });
  }

  async #carry(line: number, taskId: string, proposal: Proposal): Promise<void> {
    let status: Status;
    try {
      status = await this.#throughOutages(line, () => this.#client.propose(proposal));
    } catch (error) {
      if (!(error instanceof HoldpointError && TASKS_FAULT.test(error.code))) throw error;
      return this.#refuse(line, taskId, toErrorReply(error));
    }
    const { id } = status;
    while (!isSettled(status) && status.state !== "pending") {
      status = await this.#throughOutages(line, () => this.#client.status(id, { wait: 1 }));
    }
    if (isSettled(status)) return this.#finish(line, taskId, status);
    this.#options.tell({ line, taskId, state: "pending", message: `To answer: holdpoint approve ${id}` });
    const waiting: Promise<void> = this.#throughOutages(line, () => this.#client.status(id, { wait: true }))
      .then((ended) => this.#finish(line, taskId, ended))
      .catch((error: unknown) => {
        this.#failure = { error };
      })
      .finally(() => this.#waiting.delete(waiting));
    this.#waiting.add(waiting);
  }

  #finish(line: number, taskId: string, status: Status): void {
    this.#mailbox.writeResult(taskId, status);
    this.#ledger.add(taskId);
    this.#options.tell({ line, taskId, state: status.state });
  }

  async #throughOutages(line: number, ask: () => Promise<Status>): Promise<Status> {
    for (let told = false; ; told = true) {
      try {
        return await ask();
      } catch (error) {
        if (!isPassingTrouble(error) || this.#options.once) throw error;
        if (!told) this.#options.tell({ line, state: "waiting", message: messageOf(error) });
        await sleep(RETRY_MS);
      }
    }
  }
}
