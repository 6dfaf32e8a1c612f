// What runs on a thread that `hostOnThread` starts.
import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { thisThread } from "#bus";
import { HoldpointError, toErrorReply } from "#protocol";
import { hostService } from "./host.ts";
import { createLog } from "./log.ts";
import type { Assignment, Order, Started } from "./thread.ts";

async function serve(parent: MessagePort, { name, env, stateDir }: Assignment): Promise<Started> {
  const stop = await hostService(name, { env, stateDir, log: createLog(env, stateDir) });
  parent.on("message", async (order: Order) => {
    // This ends only the thread.
    if (order === "stop") return stop().then(() => process.exit());
    order.replyTo.postMessage(await thisThread[order.question]());
    order.replyTo.close();
  });
  return {};
}

function refusal(error: unknown): Started {
  if (error instanceof HoldpointError) return toErrorReply(error);
  throw error;
}

parentPort?.postMessage(await serve(parentPort, workerData).catch(refusal));
