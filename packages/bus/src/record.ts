import type {
  AuditEvent,
  Context,
  Effect,
  EventSubject,
  Facts,
  Proposal,
  ProposalRef,
  Result,
  Revision,
  Ruling,
  State,
  Status,
} from "#protocol";
import { subjectToken } from "#protocol";
import type { Parcel } from "./bus.ts";
import { type ApprovalRecord, approvalStatusOf } from "./channels/approvals.ts";
import { type ExecutionRecord, executionStatusOf } from "./channels/execution.ts";
import type { Sealed } from "./vault.ts";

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
  revised?: Revision;
  /** The digest for which limits have been used. A rehearsed action goes ahead twice, and uses them once. */
  paidFor?: string;
  /** What each input caused, stored with the change itself, so that a crash cannot part the two. */
  outbox: OutboxEntry[];
}

/** An input's consequences, or for an outright allow the parts of them that the record does not hold. */
export type OutboxEntry = { input: string } & ({ sent: Sealed<Consequences> } | { allowed: Allowed });

/** The ids and times are those of the events `proposed` and `decided`. */
export type Allowed = { ids: [string, string]; times: [string, string] } & Pick<Ruling, "next" | "memory">;

/** What one change to a record sets going. */
export interface Consequences {
  events: AuditEvent[];
  parcels: Parcel[];
}

/** Whether it may go ahead only because a person said so, for this once or in a standing grant. */
export function restsOnApproval({ approval, ruling }: ProposalRecord): boolean {
  return approval?.approved === true || ruling.reasons.some(({ rule }) => rule === "standing_grant");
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
export function statusOf({ id, agent, state, execute, ruling, revised, approval, execution }: ProposalRecord): Status {
  return {
    id,
    agent,
    state,
    execute,
    ...ruling,
    revised,
    approval: approval && approvalStatusOf(approval),
    execution: execution && executionStatusOf(execution),
  };
}
