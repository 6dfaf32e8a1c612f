import { redactAction, redactRuling, requestFacts } from "#effects";
import { type Action, actionDigest, canonicalJson, type Facts, HoldpointError } from "#protocol";
import { classifierSettings, requestTerms, undoOutlook } from "#rules";
import { dispatch } from "../dispatch.ts";
import { amend, type Draft, detailOf, emit, order, withDetail } from "../draft.ts";
import { describeProposal, type Judgement, judgeDetail } from "../judge.ts";
import { proposedEvent } from "../proposed-event.ts";
import { approvalOf, type ProposalDetail } from "../record.ts";
import type { Vote } from "../requests/vote.ts";
import { need, open } from "../world.ts";
import { offerEdit } from "./approve.ts";
import { notice } from "./notice.ts";

const LONGEST_SHOWN_ACTION = 16 * 1024;

interface Edited {
  detail: ProposalDetail;
  digest: string;
  judgement: Judgement;
}

function factsForEdit(draft: Draft, action: Action): Facts {
  const { world, record } = draft;
  const { proposal, context } = detailOf(draft);
  // Past the deadline, a missing executor refuses the edit, so that the request can end.
  const lastTry = world.now >= Date.parse(approvalOf(record).deadline);
  if (record.execute) return need(world, "facts", { action, context, lastTry });
  // The agent's facts serve, without the files that only its own action followed.
  const { facts = {} } = proposal;
  const settings = classifierSettings(world.policy, record.agent, world.guardedPaths);
  const followed = requestFacts(action, context, facts, settings).instructions;
  const kept = Object.entries(facts.instructions ?? {}).filter(([source]) => followed.has(source));
  return { ...facts, instructions: Object.fromEntries(kept) };
}

/** Assesses an action as if the agent had proposed it. */
export function assessEdit(draft: Draft, action: Action): Edited {
  const { world, record } = draft;
  const { agent, execute } = record;
  const { proposal, context } = detailOf(draft);
  if (record.undoes) throw new HoldpointError("invalid_request", "An undo cannot be edited. Approve or reject it.");
  if (record.elevates) {
    throw new HoldpointError("invalid_request", "An elevation cannot be edited. Reject it, and ask for another.");
  }
  if (action.kind !== proposal.action.kind) {
    throw new HoldpointError("invalid_request", `An edit must stay a ${proposal.action.kind} action.`);
  }
  const [facts, { policy, guardedPaths }] = [factsForEdit(draft, action), world];
  const detail = describeProposal(policy, { agent, proposal: { ...proposal, action }, context, facts, guardedPaths });
  const digest = actionDigest({ agent, action, context, execute });
  return { detail, digest, judgement: judgeDetail(world, agent, detail) };
}

/** Records are stored in the clear, so they hold an action only if it is short and has no secret. */
function showable(action: Action): Action | undefined {
  const text = canonicalJson(action);
  return text.length <= LONGEST_SHOWN_ACTION && text === canonicalJson(redactAction(action)) ? action : undefined;
}

/** Puts a voter's action in place of the request's. It is no approval: if the new action asks, it waits again. */
export function applyEdit(before: Draft, vote: Vote): Draft {
  if (!vote.action) throw new HoldpointError("invalid_request", "An edit needs an action.");
  const { world, record } = before;
  const { detail, digest, judgement } = assessEdit(before, open(world, vote.action));
  const ruling = redactRuling(judgement.ruling, judgement.hide);
  if (digest === record.digest) throw new HoldpointError("invalid_request", "The edit changes nothing.");
  if (ruling.verdict === "block") {
    throw new HoldpointError("invalid_request", `The policy blocks the edited action. ${ruling.reasons[0]?.message}`);
  }
  const { action, summary } = proposedEvent(detail, digest).data;
  const policyHash = judgement.policy.hash;
  const { receipts, proposedDigest = record.digest, proposedSummary = record.summary } = approvalOf(record);
  const { policy, question } = judgement;
  const approval = {
    ...approvalOf(record),
    proposedDigest,
    proposedSummary,
    // These were about the old action. If the new one asks, it gets terms of its own.
    risky: [],
    confirm: undefined,
    production: requestTerms(policy, question).production,
    undo: undoOutlook(policy, question, judgement.ruling),
    edit: { by: vote.voter, note: vote.note, summary, action: showable(detail.proposal.action) },
    receipts: receipts.map((receipt) => (receipt.voteId === vote.voteId ? receipt : { ...receipt, lapsed: true })),
  };
  const edited = amend(withDetail(before, detail), { digest, summary, ruling, policyHash, approval });
  const data = { ...ruling, by: vote.voter, action, summary, digest, policyHash };
  const draft = order(emit(edited, { type: "modified", data }), notice(edited.record, "voted"));
  return record.execute || ruling.verdict === "ask" ? dispatch(draft, judgement) : offerEdit(draft);
}
