import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { Worker } from "@temporalio/worker";
import type { Bus, ServiceContext } from "#bus";
import { TASK_QUEUE } from "#workflows";
import { createActivities } from "./activities.ts";
import type { Temporal } from "./temporal.ts";

const RESTART_MS = 2000;

/** Runs workflows until the service stops. */
export async function startWorker(context: ServiceContext, temporal: Temporal): Promise<void> {
  const create = (): Promise<Worker> =>
    Worker.create({
      ...temporal,
      taskQueue: TASK_QUEUE,
      // The build bundles the workflows beside this code, since bundling here would take seconds.
      workflowBundle: { codePath: fileURLToPath(new URL("workflows.bundle.js", import.meta.url)) },
      activities: createActivities(context),
      enableNonLocalActivities: false,
      // By default it keeps thousands. A request's history is short, so one that was dropped is soon replayed.
      maxCachedWorkflows: 100,
      stickyQueueScheduleToStartTimeout: "2 seconds",
    });
  context.bus.lifetime.track(keepRunning(context.bus, await create(), create));
}

/** A worker gives up for good on some of Temporal's errors. The service would then look ready, and pass on no vote. */
async function keepRunning({ lifetime, log }: Bus, first: Worker, create: () => Promise<Worker>): Promise<void> {
  for (let ready: Worker | undefined = first; !lifetime.stopping.aborted; ready = undefined) {
    try {
      const worker = ready ?? (await create());
      const running = worker.run();
      await running.finally(lifetime.whenStopping(() => worker.getState() === "RUNNING" && worker.shutdown()));
    } catch (err) {
      log.error({ err }, "The Temporal worker failed. Votes and timers wait until another has started.");
      await sleep(RESTART_MS, undefined, { signal: lifetime.stopping }).catch(() => {});
    }
  }
}
