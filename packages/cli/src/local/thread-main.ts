// What runs on a thread that `hostOnThread` starts.
import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { type ServiceName, thisThread } from "#bus";
import { HoldpointError, toErrorReply } from "#protocol";
import { hostService } from "./host.ts";
import { createLog } from "./log.ts";
import type { Assignment, Order, Request, Started } from "./thread.ts";

async function serve(parent: MessagePort, { names, env, stateDir }: Assignment): Promise<Started> {
  const place = { env, stateDir, log: createLog(env, stateDir) };
  const running = new Map<ServiceName, () => Promise<void>>();
  for (const name of names) running.set(name, await hostService(name, place));
  const answer = async (request: Request): Promise<unknown> => {
    if (typeof request === "string") return thisThread[request]();
    const stop = running.get(request.stop);
    running.delete(request.stop);
    return stop?.();
  };
  parent.on("message", async (order: Order) => {
    if (order === "end") {
      await Promise.all([...running.values()].map((stop) => stop()));
      // This ends only the thread.
      process.exit();
    }
    order.replyTo.postMessage(await answer(order.request));
    order.replyTo.close();
  });
  return {};
}

function refusal(error: unknown): Started {
  if (error instanceof HoldpointError) return toErrorReply(error);
  throw error;
}

parentPort?.postMessage(await serve(parentPort, workerData).catch(refusal));
