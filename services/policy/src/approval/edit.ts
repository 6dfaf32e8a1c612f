import { approvalOf, editPreviewCall, executorFacts, type ProposalDetail, type ProposalRecord, type Vote } from "#bus";
import { type ClassifierSettings, classify, redactAction, redactRuling, requestFacts, secretsIn } from "#effects";
import { type Action, actionDigest, type Context, canonicalJson, type Facts, HoldpointError } from "#protocol";
import type { Dependencies } from "../dependencies.ts";
import { sendToExecutor } from "../execution.ts";
import { type Judgement, judge } from "../judge.ts";
import type { Gate } from "../ledger.ts";
import { proposedEvent } from "../proposed-event.ts";
import { moveTo, type Step } from "../step.ts";
import { hold } from "./hold.ts";
import { notice } from "./notice.ts";
import { andThen, offerEdit } from "./outcomes.ts";

const LONGEST_SHOWN_ACTION = 16 * 1024;

interface Edited {
  detail: ProposalDetail;
  digest: string;
  judgement: Judgement;
}

/** The agent's facts, without the files that only its own action followed. */
function factsForEdit(action: Action, context: Context, facts: Facts, settings: ClassifierSettings): Facts {
  const followed = requestFacts(action, context, facts, settings).instructions;
  const kept = Object.entries(facts.instructions ?? {}).filter(([source]) => followed.has(source));
  return { ...facts, instructions: Object.fromEntries(kept) };
}

/** Classifies and decides an action as if the agent had proposed it. */
async function decideAfresh(dependencies: Dependencies, record: ProposalRecord, action: Action): Promise<Edited> {
  const { agent, execute } = record;
  const { proposal, context } = await dependencies.proposals.vault.open(record.detail);
  if (action.kind !== proposal.action.kind) {
    throw new HoldpointError("invalid_request", `An edit must stay a ${proposal.action.kind} action.`);
  }
  const settings = dependencies.policy.classifierSettings(agent, dependencies.stateDir);
  const facts = execute
    ? await executorFacts(dependencies.bus, dependencies.policy.current, { agent, action, context })
    : factsForEdit(action, context, proposal.facts ?? {}, settings);
  const effects = classify(action, context, facts, settings);
  const detail = {
    proposal: execute ? { ...proposal, action } : { ...proposal, action, facts },
    context,
    effects,
    facts: execute ? facts : undefined,
    secrets: secretsIn(action, facts),
  };
  const digest = actionDigest({ agent, action, context, execute });
  return { detail, digest, judgement: await judge(dependencies, agent, detail) };
}

export function answerEditPreviews(dependencies: Dependencies): void {
  const { bus, proposals } = dependencies;
  bus.answer(editPreviewCall, async ({ action, ...ref }) => {
    const [record, edit] = await Promise.all([proposals.get(ref), proposals.vault.open(action)]);
    const { detail, digest, judgement } = await decideAfresh(dependencies, record, edit);
    return { ...redactRuling(judgement.ruling, judgement.hide), summary: proposedEvent(detail, digest).data.summary };
  });
}

/** Records are stored in the clear, so they hold an action only if it is short and has no secret. */
function showable(action: Action): Action | undefined {
  const text = canonicalJson(action);
  return text.length <= LONGEST_SHOWN_ACTION && text === canonicalJson(redactAction(action)) ? action : undefined;
}

/** Puts a voter's action in place of the request's. It is no approval: if the new action asks, it waits again. */
export async function applyEdit(dependencies: Dependencies, before: ProposalRecord, vote: Vote): Promise<Step> {
  if (!vote.action) throw new HoldpointError("invalid_request", "An edit needs an action.");
  const { vault } = dependencies.proposals;
  const { detail, digest, judgement } = await decideAfresh(dependencies, before, await vault.open(vote.action));
  const ruling = redactRuling(judgement.ruling, judgement.hide);
  if (digest === before.digest) throw new HoldpointError("invalid_request", "The edit changes nothing.");
  if (ruling.verdict === "block") {
    throw new HoldpointError("invalid_request", `The policy blocks the edited action. ${ruling.reasons[0]?.message}`);
  }
  const { action, summary } = proposedEvent(detail, digest).data;
  const policyHash = judgement.policy.hash;
  const { receipts, proposedDigest = before.digest } = approvalOf(before);
  const approval = {
    ...approvalOf(before),
    proposedDigest,
    edit: { by: vote.voter, note: vote.note, summary, action: showable(detail.proposal.action) },
    receipts: receipts.map((receipt) => (receipt.voteId === vote.voteId ? receipt : { ...receipt, lapsed: true })),
  };
  const sealed = await vault.seal(detail);
  const edited = { ...before, detail: sealed, digest, summary, ruling, policyHash, approval, execution: undefined };
  const step: Step = {
    record: moveTo(edited, ruling.verdict === "allow" ? "allowed" : "blocked", ruling.next),
    events: [{ type: "modified", data: { ...ruling, by: vote.voter, action, summary, digest, policyHash } }],
    parcels: [notice(edited, "voted")],
  };
  if (edited.execute) return sendToExecutor(dependencies, step, judgement);
  if (ruling.verdict === "ask") return hold(dependencies, step, judgement);
  return andThen(step, { record: offerEdit(edited) });
}

/** Whatever else the agent is told about an action that the executor runs, it is told that this is not its own. */
export const mentionEdit: Gate = async (_before, step) => {
  const { execute, approval, ruling } = step.record;
  if (!execute || !approval?.edit) return step;
  const { by, summary, note } = approval.edit;
  const mention = `In place of your action, ${by} put: ${summary}${note ? ` (their note: ${JSON.stringify(note)})` : ""}`;
  if (ruling.next.includes(mention)) return step;
  return { ...step, record: { ...step.record, ruling: { ...ruling, next: `${ruling.next} ${mention}` } } };
};
