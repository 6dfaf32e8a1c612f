import { randomUUID } from "node:crypto";
import {
  type BriefRecord,
  type Classified,
  classifiedQueue,
  collectStatus,
  consume,
  executorFacts,
  factsOf,
  inFull,
  type ProposalDetail,
  type ProposalRecord,
  recordRefusal,
} from "#bus";
import { redactVerdict } from "#effects";
import { type ErrorReply, HoldpointError, isFinal, isoTime, type Ruling, toErrorReply, withFields } from "#protocol";
import { reviseIfChanged } from "./approval/revise.ts";
import { hold } from "./approval.ts";
import { countVisit, meetsLimits, spend } from "./controls/limits.ts";
import type { Dependencies } from "./dependencies.ts";
import { afterQuickRehearsal, sendToExecutor } from "./execution.ts";
import { type Judgement, judge, withFacts } from "./judge.ts";
import { proposedEvent } from "./proposed-event.ts";
import type { Step } from "./step.ts";
import type { Watch } from "./watchdog.ts";

/** By then the agent has stopped waiting, and would never learn that its action had run. */
const STALE_MS = 60_000;

/** Decides each classified proposal once, and answers its agent. */
export function serveAdmission(dependencies: Dependencies, watch: Watch): Promise<void> {
  const { bus, proposals } = dependencies;
  return consume(bus, classifiedQueue, async (classified, input, afterReply) => {
    const record = await recordFor(dependencies, classified, input);
    const isNew = record?.outbox[0]?.input === input;
    if (isNew && !isFinal(record.state)) afterReply(() => watch(record));
    if (record && (record.approval?.proposedDigest ?? record.digest) === classified.digest) {
      const current = isNew ? record : await checkAgain(dependencies, record, classified, input);
      const status = await proposals.statusWithResult(await afterQuickRehearsal(dependencies, current));
      return collectStatus(bus, proposals, status);
    }
    const refusal = record ? idTaken(classified.id) : waitedTooLong();
    await recordRefusal(bus, { agent: classified.agent, proposalId: classified.id }, "propose", refusal);
    return refusal;
  });
}

/** The record that has the proposal's id: a new one, unless the id is taken or the proposal has waited too long. */
async function recordFor(
  dependencies: Dependencies,
  classified: Classified,
  input: string,
): Promise<ProposalRecord | undefined> {
  const { ledger, policy, proposals } = dependencies;
  if (Date.now() - classified.receivedAt > STALE_MS) return ledger.create(classified, input, () => undefined);
  const opened = await proposals.vault.open(classified.detail);
  const isCurrent = classified.policyHash === policy.current.hash;
  const [detail, current] = isCurrent ? [opened, classified] : await classifyAgain(dependencies, classified, opened);
  const judgement = await judge(dependencies, classified.agent, detail);
  const brief = firstRecord(current, judgement);
  const { proposal, halt } = judgement.question;
  if (!halt) dependencies.memory.meet(classified.agent, proposal.session);
  // A brief record is read together with its detail, so that must not lie elsewhere.
  if (isAllowed(brief) && !brief.execute && "inline" in brief.detail && !meetsLimits(judgement)) {
    const record = await ledger.createBrief(brief, input, detail, remembered(judgement));
    if (record) return record;
  }
  return ledger.create(classified, input, () => admit(dependencies, brief, detail, judgement));
}

/** An agent that runs its own actions sends an approved one again with fresh facts, before it runs it. */
async function checkAgain(
  dependencies: Dependencies,
  record: ProposalRecord,
  { detail }: Classified,
  input: string,
): Promise<ProposalRecord> {
  const { facts } = record.execute ? {} : (await dependencies.proposals.vault.open(detail)).proposal;
  if (!facts) return record;
  const checked = await dependencies.ledger.advance(record, input, (current) =>
    current.state === "approved" ? reviseIfChanged(dependencies, current, facts) : undefined,
  );
  return checked ?? record;
}

function firstRecord(classified: Classified, { policy, question, ruling, hide }: Judgement): BriefRecord {
  const { agent, id, digest, detail } = classified;
  const { session, traceparent, execute = false } = question.proposal;
  return {
    agent,
    id,
    session,
    traceId: traceparent?.split("-")[1] ?? randomUUID().replaceAll("-", ""),
    digest,
    execute,
    state: ruling.verdict === "allow" ? "allowed" : "blocked",
    createdAt: isoTime(classified.receivedAt),
    changedAt: isoTime(question.now.getTime()),
    summary: undefined,
    ruling: redactVerdict(ruling, hide),
    policyHash: policy.hash,
    detail,
    outbox: [],
  };
}

function isAllowed(brief: BriefRecord): brief is BriefRecord & { state: "allowed" } {
  return brief.state === "allowed";
}

function remembered({ question: { secretRead, tightened, halt } }: Judgement): Ruling["memory"] {
  return secretRead || tightened || halt ? { secretRead, tightened, halted: halt && true } : undefined;
}

async function admit(
  dependencies: Dependencies,
  brief: BriefRecord,
  detail: ProposalDetail,
  judgement: Judgement,
): Promise<Step> {
  const proposed = proposedEvent(detail, brief.digest);
  const record = inFull(brief, detail, proposed.data.summary);
  const { ruling, policyHash } = record;
  const decided = withFields(ruling, { policyHash, memory: remembered(judgement) });
  let step: Step = { record, detail, events: [proposed, { type: "decided", data: decided }] };
  if (judgement.question.halt) return step;
  step = await countVisit(dependencies, step, judgement);
  // Nobody is asked about an action that a limit would block anyway.
  if (step.record.ruling.verdict === "ask") step = await spend(dependencies, step, judgement, "look");
  if (step.record.ruling.verdict === "block") return step;
  if (record.execute) return sendToExecutor(dependencies, step, judgement);
  return ruling.verdict === "ask" ? hold(dependencies, step, judgement) : step;
}

/** One policy makes the whole decision: where it changed after the classifier's turn, the action is classified again. */
async function classifyAgain(
  dependencies: Dependencies,
  classified: Classified,
  detail: ProposalDetail,
): Promise<[ProposalDetail, Classified]> {
  const { bus, policy, proposals } = dependencies;
  await policy.refresh();
  if (classified.policyHash === policy.current.hash) return [detail, classified];
  const {
    proposal: { action, execute },
    context,
  } = detail;
  // The new policy's commands may need facts that the old one's did not.
  const facts = execute
    ? await executorFacts(bus, policy.current, { agent: classified.agent, action, context })
    : factsOf(detail);
  const again = withFacts(dependencies, classified.agent, detail, facts);
  return [again, { ...classified, detail: await proposals.vault.seal(again) }];
}

function idTaken(id: string): ErrorReply {
  const message = `The id ${id} already belongs to a different action or context. Give each action its own id.`;
  return toErrorReply(new HoldpointError("conflict", message));
}

function waitedTooLong(): ErrorReply {
  return toErrorReply(new HoldpointError("busy", "The proposal waited too long for a decision. Send it again."));
}
