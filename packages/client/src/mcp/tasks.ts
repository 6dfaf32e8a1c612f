// A server may answer a call with a task: 2025-11-25 has them in its core, and 2026-07-28 as an extension.
import { setTimeout as sleep } from "node:timers/promises";
import type { Outcome } from "../client.ts";
import { textOf } from "../outcome.ts";
import { isObject } from "../state.ts";
import { outcomeOf, type Reply } from "./messages.ts";

const POLL_MS = { usual: 2000, least: 100, most: 3_600_000 };
const MOST_FAILED_POLLS = 10;
/** What a server answers for a task that it does not know, or no longer. */
const INVALID_PARAMS = -32602;

type Fields = Record<string, unknown>;

export type Task = Fields & { taskId: string };
export type AskServer = (method: string, params: Fields) => Promise<Reply>;

interface Followed {
  taskId: string;
  ended: AbortController;
  outcome?: Outcome;
}

/** The task that a call's result stands for, if it does. */
export function taskIn(result: Fields): Task | undefined {
  const task = result.resultType === "task" ? result : result.task;
  return isObject(task) && typeof task.taskId === "string" ? (task as Task) : undefined;
}

/** Nothing while it runs. A task whose tool failed can be `completed` too, so only its result tells success. */
function endOf({ status, statusMessage, result, error }: Fields): Outcome | undefined {
  if (status === "completed") return isObject(result) ? outcomeOf(result) : undefined;
  if (status === "failed") return { exitCode: 1, error: textOf(error ?? statusMessage ?? "The task failed.") };
  return status === "cancelled"
    ? { exitCode: 130, error: "The task was cancelled, and may have run in part." }
    : undefined;
}

function pauseFor({ status, pollIntervalMs, pollInterval }: Fields): number {
  const asked = status === "completed" ? 0 : Number(pollIntervalMs ?? pollInterval ?? POLL_MS.usual);
  return Math.min(Math.max(asked || 0, POLL_MS.least), POLL_MS.most);
}

/** Follows tasks to their end: by what the client is told, and by polling, since the client may never ask. */
export class Tasks {
  readonly #followed = new Set<Followed>();

  /** How the task ended. Nothing, if the server has lost it or `leaving` comes first. */
  async follow(task: Task, ask: AskServer, leaving: AbortSignal): Promise<Outcome | undefined> {
    const followed: Followed = { taskId: task.taskId, ended: new AbortController(), outcome: endOf(task) };
    const signal = AbortSignal.any([followed.ended.signal, leaving]);
    this.#followed.add(followed);
    for (let [state, failures]: [Fields, number] = [task, 0]; !followed.outcome && failures < MOST_FAILED_POLLS; ) {
      await sleep(pauseFor(state), undefined, { signal }).catch(() => undefined);
      if (signal.aborted) break;
      const method = state.status === "completed" && task.resultType !== "task" ? "tasks/result" : "tasks/get";
      const reply = await ask(method, { taskId: task.taskId });
      if ("error" in reply) {
        failures = reply.error.code === INVALID_PARAMS ? MOST_FAILED_POLLS : failures + 1;
        continue;
      }
      this.hear(method, task.taskId, reply.result);
      [state, failures] = [reply.result, reply.result.status === "completed" ? failures + 1 : 0];
    }
    this.#followed.delete(followed);
    return followed.outcome;
  }

  /** For a new session, which may give their ids to other tasks. */
  forget(): void {
    for (const followed of this.#followed) followed.ended.abort();
    this.#followed.clear();
  }

  /** Takes in the result of a request about a task, or the parameters of a notification. */
  hear(method: string, taskId: unknown, told: Fields): void {
    if (!/^(?:notifications\/)?tasks(?:\/|$)/.test(method)) return;
    for (const followed of this.#followed) {
      if (followed.taskId !== taskId) continue;
      followed.outcome ??= method === "tasks/result" ? outcomeOf(told) : endOf(told);
      if (followed.outcome) followed.ended.abort();
    }
  }
}
