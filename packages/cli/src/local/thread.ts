import { once } from "node:events";
import { MessageChannel, type MessagePort, Worker } from "node:worker_threads";
import { type Environment, includeThread, type ServiceName } from "#bus";
import { type ErrorReply, HoldpointError } from "#protocol";

export interface Assignment {
  /** They start in this order. */
  names: ServiceName[];
  env: Environment;
  stateDir: string;
}

/** A thread's first message. An error for the user is sent as data, since one that is thrown would lose its class. */
export type Started = Partial<ErrorReply>;

export type Request = "isReady" | "measure" | { stop: ServiceName };

export type Order = "end" | { request: Request; replyTo: MessagePort };

interface Thread {
  stop(name: ServiceName): Promise<void>;
  /** Stops the services that still run, and then the thread. */
  end(): Promise<void>;
}

/** As `hostService`, for services that share a thread of their own. `fail` is called if the thread ends unasked. */
export async function hostOnThread(
  { names, env, stateDir }: Assignment,
  fail: (error: unknown) => void,
): Promise<Thread> {
  const worker = new Worker(new URL("thread-main.mjs", import.meta.url), {
    // The main thread serves the port, for all.
    workerData: { names, env: { ...env, HOLDPOINT_METRICS_PORT: undefined }, stateDir } satisfies Assignment,
  });
  const thread = `The thread of the ${names.join(" and ")} services`;
  let isStopping = false;
  worker.on("error", fail);
  const ended = new Promise((resolve) => worker.once("exit", resolve)).then(() => {
    if (!isStopping) fail(new Error(`${thread} ended by itself.`));
  });
  const [{ error }] = (await once(worker, "message")) as [Started];
  if (error) throw new HoldpointError(error.code, error.message);

  const order = (given: Order): void => worker.postMessage(given, given === "end" ? [] : [given.replyTo]);
  const ask = <Answer>(request: Request): Promise<Answer> =>
    new Promise((resolve, reject) => {
      const { port1: answers, port2: replyTo } = new MessageChannel();
      answers.once("message", resolve).once("close", () => reject(new Error(`${thread} did not answer.`)));
      order({ request, replyTo });
    });
  const exclude = includeThread({
    isReady: () => ask("isReady"),
    measure: () => ask("measure"),
  });
  return {
    // A thread that has failed answers nothing, and has nothing left to stop.
    stop: (name) => Promise.race([ask<void>({ stop: name }), ended]).catch(() => undefined),
    end: () => {
      isStopping = true;
      exclude();
      order("end");
      return ended;
    },
  };
}
