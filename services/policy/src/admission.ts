import { randomUUID } from "node:crypto";
import {
  type Classified,
  classifiedQueue,
  collectStatus,
  consume,
  type ProposalDetail,
  type ProposalRecord,
  recordRefusal,
  statusOf,
} from "#bus";
import { classify } from "#effects";
import { type ErrorReply, HoldpointError, isFinal, isoTime, toErrorReply, withFields } from "#protocol";
import { hold } from "./approval.ts";
import { countVisit, meetsLimits, spend } from "./controls/limits.ts";
import type { Dependencies } from "./dependencies.ts";
import { afterQuickRehearsal, sendToExecutor } from "./execution.ts";
import { type Judgement, judge } from "./judge.ts";
import { proposedEvent, redactRuling } from "./redacted-view.ts";
import type { Step } from "./step.ts";
import type { Watch } from "./watchdog.ts";

/** By then the agent has stopped waiting, and would never learn that its action had run. */
const STALE_MS = 60_000;

/** Decides each classified proposal once, and answers its agent. */
export function serveAdmission(dependencies: Dependencies, watch: Watch): Promise<void> {
  const { bus, proposals } = dependencies;
  return consume(bus, classifiedQueue, async (classified, input, afterReply) => {
    const record = await recordFor(dependencies, classified, input);
    if (record?.outbox[0]?.input === input && !isFinal(record.state)) afterReply(() => watch(record));
    if (record && (record.approval?.proposedDigest ?? record.digest) === classified.digest) {
      // Most have no rehearsal, result or approval to collect.
      if (record.state === "allowed" && !record.execute) return statusOf(record);
      const status = await proposals.statusWithResult(await afterQuickRehearsal(dependencies, record));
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
  const isHarmless = judgement.ruling.verdict === "allow" && !detail.proposal.execute && !meetsLimits(judgement);
  const first = (): Promise<Step> => admit(dependencies, current, detail, judgement);
  return await ledger.create(classified, input, first, isHarmless);
}

async function admit(
  dependencies: Dependencies,
  classified: Classified,
  detail: ProposalDetail,
  judgement: Judgement,
): Promise<Step> {
  const { agent, id, digest } = classified;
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
    createdAt: isoTime(classified.receivedAt),
    changedAt: isoTime(question.now.getTime()),
    summary: proposed.data.summary,
    ruling,
    policyHash: policy.hash,
    detail: classified.detail,
    outbox: [],
  };
  const { secretRead, tightened, halt } = question;
  const memory = secretRead || tightened || halt ? { secretRead, tightened, halted: halt && true } : undefined;
  let step: Step = {
    record,
    detail,
    events: [proposed, { type: "decided", data: withFields(ruling, { policyHash: policy.hash, memory }) }],
  };
  if (halt) return step;
  dependencies.memory.meet(agent, record.session);
  step = await countVisit(dependencies, step, judgement);
  // Nobody is asked about an action that a limit would block anyway.
  if (step.record.ruling.verdict === "ask") step = await spend(dependencies, step, judgement, "look");
  if (step.record.ruling.verdict === "block") return step;
  if (record.execute) return sendToExecutor(dependencies, step, judgement);
  return ruling.verdict === "ask" ? hold(dependencies, step, judgement) : step;
}

/** One policy makes the whole decision: where it changed after the classifier's turn, the action is classified again. */
async function classifyAgain(
  { policy, proposals, stateDir }: Dependencies,
  classified: Classified,
  detail: ProposalDetail,
): Promise<[ProposalDetail, Classified]> {
  await policy.refresh();
  if (classified.policyHash === policy.current.hash) return [detail, classified];
  const { action, execute, facts = {} } = detail.proposal;
  const effects = classify(
    action,
    detail.context,
    execute ? {} : facts,
    policy.classifierSettings(classified.agent, stateDir),
  );
  // The classifier may guard a state folder that this replica does not know.
  const tampering = detail.effects.filter(({ kind }) => kind === "guard.tamper");
  const again = { ...detail, effects: [...effects, ...tampering] };
  return [again, { ...classified, detail: await proposals.vault.seal(again) }];
}

function idTaken(id: string): ErrorReply {
  const message = `The id ${id} already belongs to a different action or context. Give each action its own id.`;
  return toErrorReply(new HoldpointError("conflict", message));
}

function waitedTooLong(): ErrorReply {
  return toErrorReply(new HoldpointError("busy", "The proposal waited too long for a decision. Send it again."));
}
