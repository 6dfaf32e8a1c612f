// What runs on a thread that `hostOnThread` starts.
import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { thisThread } from "#bus";
import { HoldpointError, toErrorReply } from "#protocol";
import { hostService } from "./host.ts";
import { createLog } from "./log.ts";
import type { Assignment, Order, Started } from "./thread.ts";

async function serve(parent: MessagePort, { names, env, stateDir }: Assignment): Promise<Started> {
  const place = { env, stateDir, log: createLog(env, stateDir) };
  const stops: (() => Promise<void>)[] = [];
  for (const name of names) stops.unshift(await hostService(name, place));
  parent.on("message", async (order: Order) => {
    if (order === "stop") {
      for (const stop of stops) await stop();
      // This ends only the thread.
      process.exit();
    }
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
