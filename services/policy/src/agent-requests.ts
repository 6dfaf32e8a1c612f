import {
  type AgentNews,
  agentNewsQueue,
  collectStatus,
  consume,
  type ProposalRecord,
  parcel,
  recordRefusal,
  serveAgents,
  unknownProposal,
} from "#bus";
import { publicId } from "#effects";
import {
  cancelRequestSchema,
  HoldpointError,
  parseMessage,
  reportSchema,
  sha256,
  statusRequestSchema,
  toErrorReply,
} from "#protocol";
import type { Dependencies } from "./dependencies.ts";
import { endByExitCode, moveTo, type Step } from "./step.ts";

/** Answers `status`, `report` and `cancel`. The last two change a record, so they pass through a queue. */
export async function serveAgentRequests(dependencies: Dependencies): Promise<void> {
  const { bus, agents, proposals, ledger } = dependencies;

  serveAgents(bus, agents, "status", async ({ agent, data }) => {
    const { id, wait } = parseMessage(statusRequestSchema, data, "status request");
    return collectStatus(bus, proposals, await proposals.status({ agent: agent.name, id: publicId(id) }, wait));
  });

  serveAgents(bus, agents, "report", async ({ agent, data, replyTo }) => {
    const { id, exitCode, output = "", error = "" } = parseMessage(reportSchema, data, "report");
    const result = await proposals.vault.seal({ exitCode, stdout: output, stderr: error });
    const news = {
      type: "report",
      agent: agent.name,
      id: publicId(id),
      result,
      outputHash: sha256(output + error),
    } as const;
    await bus.send(parcel(agentNewsQueue, news, { replyTo }));
    return undefined;
  });

  serveAgents(bus, agents, "cancel", async ({ agent, data, replyTo }) => {
    const { id } = parseMessage(cancelRequestSchema, data, "cancel request");
    await bus.send(parcel(agentNewsQueue, { type: "cancel", agent: agent.name, id: publicId(id) }, { replyTo }));
    return undefined;
  });

  await consume(bus, agentNewsQueue, async (news, input) => {
    const record = await ledger.advance(news, input, (current) =>
      news.type === "cancel" ? cancel(current) : report(dependencies, current, news),
    );
    // A report that is sent again finds its result there already, and is no error.
    if (record && (news.type === "cancel" || (!record.execute && record.result))) {
      return proposals.statusWithResult(record);
    }
    const refusal = toErrorReply(record ? takesNoReport(record) : unknownProposal(news.id));
    await recordRefusal(bus, { agent: news.agent, proposalId: news.id }, news.type, refusal);
    return refusal;
  });
}

function cancel(record: ProposalRecord): Step {
  const extent = record.state === "running" ? "It is being stopped, and may have run in part." : "It will not run.";
  return { record: moveTo(record, "cancelled", `The agent cancelled it. ${extent}`) };
}

async function report(
  { proposals }: Dependencies,
  record: ProposalRecord,
  { result, outputHash }: AgentNews & { type: "report" },
): Promise<Step | undefined> {
  if (record.execute || (record.state !== "allowed" && record.state !== "approved")) return undefined;
  const { exitCode } = await proposals.vault.open(result);
  return {
    record: { ...endByExitCode(record, exitCode), result },
    events: [{ type: "reported", data: { exitCode, outputHash } }],
  };
}

function takesNoReport({ id, execute, state }: ProposalRecord): HoldpointError {
  const why = execute ? "the executor runs it" : `it is ${state}`;
  return new HoldpointError("conflict", `${id} takes no report: ${why}. Report only what you were allowed to run.`);
}
