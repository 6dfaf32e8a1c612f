import { Client, WorkflowNotFoundError } from "@temporalio/client";
import { approvalOrdersQueue, consume, openingsQueue, type ServiceContext, votesQueue } from "#bus";
import type { ProposalRef } from "#protocol";
import {
  APPROVAL_WORKFLOW,
  type ApprovalRequest,
  CHANGED_SIGNAL,
  TASK_QUEUE,
  VOTE_SIGNAL,
  WORKFLOW_VERSION,
  workflowId,
} from "#workflows";
import { pacer } from "./pacing.ts";
import { connectTemporal } from "./temporal.ts";
import { startWorker } from "./worker.ts";

/** Runs one Temporal workflow for each request, and passes votes to it as signals. */
export async function start(context: ServiceContext): Promise<void> {
  const { bus, env } = context;
  const temporal = await connectTemporal(env, bus.log);
  bus.lifetime.onClose(() => temporal.connection.close());
  const client = new Client(temporal);

  await startWorker(context, temporal);

  // Starting again is always safe, since the record holds the state. So a terminated workflow is simply replaced.
  const open = (ref: ProposalRef): Promise<unknown> =>
    client.workflow.start(APPROVAL_WORKFLOW, { ...workflowFor(ref), workflowIdConflictPolicy: "USE_EXISTING" });
  const wake = (ref: ProposalRef, signal: string, ...signalArgs: unknown[]): Promise<unknown> =>
    client.workflow.signalWithStart(APPROVAL_WORKFLOW, { ...workflowFor(ref), signal, signalArgs });
  const reopen = (ref: ProposalRef): Promise<unknown> => wake(ref, CHANGED_SIGNAL);
  const close = async (ref: ProposalRef): Promise<void> => {
    try {
      await client.workflow.getHandle(workflowId(ref)).signal(CHANGED_SIGNAL);
    } catch (error) {
      if (!(error instanceof WorkflowNotFoundError)) throw error;
    }
  };

  const pace = pacer(bus.lifetime.stopping);
  await consume(bus, openingsQueue, async (ref) => void (await pace().then(() => open(ref))));
  await consume(bus, approvalOrdersQueue, async (order) => void (await { reopen, close }[order.type](order)));
  await consume(bus, votesQueue, async (message) => void (await wake(message, VOTE_SIGNAL, message.vote)));
}

function workflowFor({ agent, id }: ProposalRef): { taskQueue: string; workflowId: string; args: [ApprovalRequest] } {
  return {
    taskQueue: TASK_QUEUE,
    workflowId: workflowId({ agent, id }),
    args: [{ version: WORKFLOW_VERSION, agent, id }],
  };
}
