import {
  type ApprovalStatus,
  type ChangeList,
  type Context,
  type Effect,
  type ElevationTerms,
  type EventSubject,
  type Facts,
  HoldpointError,
  type Impact,
  type Proposal,
  type ProposalRef,
  type Result,
  type Revision,
  type Ruling,
  type State,
  type Status,
  subjectToken,
  type UndoOutlook,
} from "#protocol";
import type { Flow } from "#rules";
import type { Receipt } from "./requests/vote.ts";
import type { Sealed } from "./sealed.ts";

/** The unredacted proposal, with the context in which it was judged in place of the one that it claimed. */
export interface ProposalDetail {
  proposal: Omit<Proposal, "id" | "context">;
  context: Context;
  effects: Effect[];
  /** What the executor saw, for an action that it runs. Read it with `factsOf`. */
  facts?: Facts;
  /** Values in the action and its scripts that the effects may quote, and that must be hidden there too. */
  secrets?: string[];
  /** What the executor measured, once it has. */
  measured?: Effect[];
  /** It takes back another action's remote change. Only an executor proposes one, and gives its effects itself. */
  undoes?: Undoing;
  /** It is a person's request for an elevation. Only the gateway proposes one. */
  elevates?: Elevating;
}

export interface Elevating extends ElevationTerms {
  /** Tells the agent from a later one of the same name. See `enrolmentOf`. */
  enrolment: string;
}

export interface Undoing {
  id: string;
  /** The executor's name for what it saved. */
  saved: string;
  by: string;
}

/** The facts from which a proposal's effects were worked out. An agent's own count only where it runs the action. */
export function factsOf({ proposal, facts }: ProposalDetail): Facts {
  return (proposal.execute ? facts : proposal.facts) ?? {};
}

/** All that is known of one proposal. Only the policy service writes it, and only sealed fields may hold secrets. */
export interface ProposalRecord extends ProposalRef {
  session?: string;
  traceId: string;
  digest: string;
  execute: boolean;
  state: State;
  createdAt: string;
  /** When it entered this state. */
  changedAt: string;
  summary: string;
  /** Its `next` follows the state. */
  ruling: Ruling;
  policyHash: string;
  detail: Sealed<ProposalDetail>;
  result?: Sealed<Result>;
  approval?: ApprovalRecord;
  execution?: ExecutionRecord;
  /** What the agent's hook measured, where the agent ran the action. */
  reported?: Pick<ExecutionRecord, "counts" | "changes">;
  revised?: Revision;
  /** The id of the action that it takes back. */
  undoes?: string;
  /** The elevation that it asks for. */
  elevates?: ElevationTerms;
  /** The digest for which limits have been used. A rehearsed action goes ahead twice, and uses them once. */
  paidFor?: string;
  /** The charges and grant uses that it keeps. */
  tickets?: string[];
}

/** What the audit record keeps of a proposal. */
export type Remnant = Pick<
  ProposalRecord,
  "agent" | "id" | "session" | "traceId" | "digest" | "execute" | "createdAt" | "summary" | "policyHash"
> &
  Pick<Ruling, "verdict" | "risk">;

/** The part of a proposal's record that belongs to its approval. */
export interface ApprovalRecord extends ApprovalStatus {
  /** Tiers and reminders count from here. */
  openedAt: string;
  /** Reminders and escalations up to this time have been sent. */
  notifiedUntil: string;
  fallback: "reject" | "allow";
  flows: Flow[];
  /** The names of the person for whom the agent acts. */
  requesters: string[];
  /** The effects that caused the question: redacted, the riskiest first. */
  risky: Effect[];
  confirm?: string;
  production?: boolean;
  undo?: UndoOutlook;
  group: string;
  /** Equal for proposals that put the very same question. */
  key: string;
  receipts: Receipt[];
  approved?: boolean;
  /** Of the agent's own action, once an edit has replaced it. */
  proposedDigest?: string;
  proposedSummary?: string;
}

/**
 * `rehearse` previews an action that nobody has approved, and shows its output to nobody. `run` runs an action that
 * may run. Both only hold what it changed in the workspace: it takes a permit to `apply` to change that.
 */
export type Task = "rehearse" | "run" | "apply";

/** The part of a proposal's record that belongs to its run. */
export interface ExecutionRecord {
  pool: string;
  workspace?: string;
  task: Task;
  serial: number;
  /** The one run that has claimed the task. */
  run?: string;
  startedAt?: string;
  /** Binds votes and the next permit to what was measured. */
  changeDigest?: string;
  /** What was measured, in plain words. */
  impact?: string;
  counts?: Impact;
  changes?: Sealed<ChangeList>;
  /** The run that was measured sent writes through the gate, which no undo takes back. */
  hasSent?: boolean;
  /** Why it has no preview. */
  unmeasured?: string;
  /** The executor's name for the change set, or the saved plan, that it holds. */
  changeSet?: string;
  /** The result, which the agent gets once the changes are applied. */
  heldResult?: Sealed<Result>;
}

export function approvalOf({ id, approval }: ProposalRecord): ApprovalRecord {
  if (approval) return approval;
  throw new HoldpointError("not_found", `${id} was never put to a person. \`holdpoint status\` shows it.`);
}

/** Whether it may go ahead only because a person said so, for this once, in a standing grant or in an elevation. */
export function restsOnApproval({ approval, ruling }: ProposalRecord): boolean {
  if (approval?.approved || ruling.elevations) return true;
  return ruling.reasons.some(({ rule }) => rule === "standing_grant");
}

/** The id comes first, so that a person can find a proposal without knowing its agent. */
export function recordKey({ agent, id }: ProposalRef): string {
  return `${subjectToken(id)}.${agent}`;
}

export function refOf({ agent, id }: ProposalRef): ProposalRef {
  return { agent, id };
}

export function eventSubject({ agent, id, session, traceId }: ProposalRecord): EventSubject {
  return { agent, proposalId: id, session, traceId };
}

/** The status without its result, which is sealed. */
export function statusOf({
  id,
  agent,
  state,
  execute,
  ruling,
  revised,
  approval,
  execution,
  reported,
}: ProposalRecord): Status {
  return {
    id,
    agent,
    state,
    execute,
    ...ruling,
    revised,
    approval: approval && { deadline: approval.deadline, joined: approval.joined, edit: approval.edit },
    execution: execution
      ? {
          workspace: execution.workspace,
          startedAt: execution.startedAt,
          impact: execution.impact,
          counts: execution.counts,
          unmeasured: execution.unmeasured,
        }
      : reported && { impact: reported.counts?.summary, counts: reported.counts },
  };
}
