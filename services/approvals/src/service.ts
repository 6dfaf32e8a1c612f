import { fileURLToPath } from "node:url";
import { Client, WorkflowExecutionAlreadyStartedError, WorkflowNotFoundError } from "@temporalio/client";
import { Worker } from "@temporalio/worker";
import { approvalOrdersQueue, consume, proposalsBucket, recordKey, type ServiceContext, votesQueue } from "#bus";
import type { ProposalRef } from "#protocol";
import { APPROVAL_WORKFLOW, type ApprovalRequest, CLOSE_SIGNAL, TASK_QUEUE, VOTE_SIGNAL, workflowId } from "#workflows";
import { createActivities } from "./activities.ts";
import { connectTemporal } from "./temporal.ts";

/** Runs one Temporal workflow for each request, and passes votes to it as signals. */
export async function start(context: ServiceContext): Promise<void> {
  const { bus, env } = context;
  const records = await bus.store(proposalsBucket);
  const temporal = await connectTemporal(env, bus.log);
  bus.lifetime.onClose(() => temporal.connection.close());
  const client = new Client(temporal);

  const worker = await Worker.create({
    ...temporal,
    taskQueue: TASK_QUEUE,
    // The build bundles the workflows beside this code, since bundling here would take seconds.
    workflowBundle: { codePath: fileURLToPath(new URL("workflows.bundle.js", import.meta.url)) },
    activities: createActivities(context, records),
    enableNonLocalActivities: false,
    stickyQueueScheduleToStartTimeout: "2 seconds",
  });
  bus.lifetime.track(worker.run());
  bus.lifetime.whenStopping(() => worker.getState() === "RUNNING" && worker.shutdown());

  const open = async (ref: ProposalRef): Promise<void> => {
    const record = await records.get(recordKey(ref));
    if (record?.state !== "pending" || !record.approval) return;
    const { agent, id, digest, approval } = record;
    const request: ApprovalRequest = { version: 1, agent, id, digest, deadline: approval.deadline };
    await client.workflow
      .start(APPROVAL_WORKFLOW, {
        taskQueue: TASK_QUEUE,
        workflowId: workflowId(ref),
        args: [request],
        workflowIdConflictPolicy: "USE_EXISTING",
        workflowIdReusePolicy: "REJECT_DUPLICATE",
      })
      .catch(ignore(WorkflowExecutionAlreadyStartedError));
  };
  const signal = (ref: ProposalRef, name: string, ...args: unknown[]): Promise<void> =>
    client.workflow
      .getHandle(workflowId(ref))
      .signal(name, ...args)
      .catch(ignore(WorkflowNotFoundError));

  await consume(bus, approvalOrdersQueue, (order) =>
    order.type === "open" ? open(order) : signal(order, CLOSE_SIGNAL),
  );
  await consume(bus, votesQueue, async (message) => {
    // A vote can overtake the order to open its request.
    await open(message);
    await signal(message, VOTE_SIGNAL, message.vote);
  });
}

/** Both errors that are ignored say that the workflow has ended, so there is nothing left to do. */
function ignore(kind: abstract new (...args: never[]) => Error): (error: unknown) => void {
  return (error) => {
    if (!(error instanceof kind)) throw error;
  };
}
