import { agentNewsQueue, collectStatus, messageTo, recordRefusal, serveAgents, turns, unknownProposal } from "#bus";
import { publicId, redactClause, redactEffects } from "#effects";
import type { ProposalRecord } from "#lifecycle";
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
import type { Ledger } from "./ledger.ts";

/** Answers `status`, `report` and `cancel`. The last two change a record, so they pass through a queue. */
export async function serveAgentRequests({ bus, agents, proposals }: Dependencies, ledger: Ledger): Promise<void> {
  serveAgents(bus, agents, "status", async ({ agent, data }) => {
    const { id, wait } = parseMessage(statusRequestSchema, data, "status request");
    return collectStatus(bus, proposals, await proposals.status({ agent: agent.name, id: publicId(id) }, wait));
  });

  serveAgents(bus, agents, "report", async ({ agent, data, replyTo }) => {
    const report = await turns.take(agent.name, data.length, () => parseMessage(reportSchema, data, "report"));
    const { id, exitCode, output = "", error = "", measured } = report;
    const result = await proposals.vault.seal({ exitCode, stdout: output, stderr: error });
    const news = {
      type: "report",
      agent: agent.name,
      id: publicId(id),
      result,
      outputHash: sha256(output + error),
      measured: measured && {
        counts: { ...measured.impact, summary: redactClause(measured.impact.summary) },
        effects: redactEffects(measured.effects),
        changes: measured.list && (await proposals.vault.seal(measured.list)),
      },
    } as const;
    await bus.send(messageTo(agentNewsQueue, news, { replyTo }));
    return undefined;
  });

  serveAgents(bus, agents, "cancel", async ({ agent, data, replyTo }) => {
    const { id } = parseMessage(cancelRequestSchema, data, "cancel request");
    await bus.send(messageTo(agentNewsQueue, { type: "cancel", agent: agent.name, id: publicId(id) }, { replyTo }));
    return undefined;
  });

  await ledger.serve(agentNewsQueue, async (news, delivery) => {
    const { record } = await ledger.apply(news, delivery, news);
    // A report that is sent again finds its result there already, and is no error.
    if (record && (news.type === "cancel" || (!record.execute && record.result))) {
      return proposals.statusWithResult(record);
    }
    const refusal = toErrorReply(record ? takesNoReport(record) : unknownProposal(news.id));
    await recordRefusal(bus, { agent: news.agent, proposalId: news.id }, news.type, refusal);
    return refusal;
  });
}

function takesNoReport({ id, execute, state }: ProposalRecord): HoldpointError {
  const why = execute ? "the executor runs it" : `it is ${state}`;
  return new HoldpointError("conflict", `${id} takes no report: ${why}. Report only what you were allowed to run.`);
}
