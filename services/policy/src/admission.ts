import { randomUUID } from "node:crypto";
import { type Classified, classifiedQueue, consume, type ProposalRecord, recordRefusal } from "#bus";
import { type ErrorReply, HoldpointError, toErrorReply } from "#protocol";
import { hold } from "./approval.ts";
import type { Dependencies } from "./dependencies.ts";
import { sendToExecutor } from "./execution.ts";
import { judge } from "./judge.ts";
import { proposedEvent, redactRuling } from "./redacted-view.ts";
import type { Step } from "./step.ts";

/** By then the agent has stopped waiting, and would never learn that its action had run. */
const STALE_MS = 60_000;

/** Decides each classified proposal once, and answers its agent. */
export function serveAdmission(dependencies: Dependencies): Promise<void> {
  const { bus, ledger, proposals } = dependencies;
  return consume(bus, classifiedQueue, async (classified, input) => {
    const stale = Date.now() - Date.parse(classified.receivedAt) > STALE_MS;
    const record = await ledger.create(classified, input, () => (stale ? undefined : admit(dependencies, classified)));
    if (record?.digest === classified.digest) return proposals.statusWithResult(record);
    const refusal = record ? idTaken(classified.id) : waitedTooLong();
    await recordRefusal(bus, { agent: classified.agent, proposalId: classified.id }, "propose", refusal);
    return refusal;
  });
}

async function admit(dependencies: Dependencies, classified: Classified): Promise<Step> {
  const { agent, id, digest } = classified;
  const detail = await dependencies.proposals.vault.open(classified.detail);
  const judgement = await judge(dependencies, agent, detail);
  const { policy, question } = judgement;
  const ruling = redactRuling(judgement.ruling);
  const proposed = proposedEvent(detail, digest);
  const record: ProposalRecord = {
    agent,
    id,
    session: detail.proposal.session,
    traceId: detail.proposal.traceparent?.split("-")[1] ?? randomUUID().replaceAll("-", ""),
    digest,
    execute: proposed.data.execute,
    state: ruling.verdict === "allow" ? "allowed" : "blocked",
    createdAt: classified.receivedAt,
    changedAt: question.now.toISOString(),
    summary: proposed.data.summary,
    ruling,
    policyHash: policy.hash,
    detail: classified.detail,
    outbox: [],
  };
  const step: Step = { record, events: [proposed, { type: "decided", data: { ...ruling, policyHash: policy.hash } }] };
  if (ruling.verdict === "block") return step;
  if (record.execute) return sendToExecutor(dependencies, step, judgement);
  return ruling.verdict === "ask" ? hold(dependencies, step, judgement) : step;
}

function idTaken(id: string): ErrorReply {
  const message = `The id ${id} already belongs to a different action or context. Give each action its own id.`;
  return toErrorReply(new HoldpointError("conflict", message));
}

function waitedTooLong(): ErrorReply {
  return toErrorReply(new HoldpointError("busy", "The proposal waited too long for a decision. Send it again."));
}
