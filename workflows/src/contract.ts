/** What workflow code and the approvals service agree on. Histories keep all of it, so it holds no secret. */

export const TASK_QUEUE = "holdpoint-approvals";
export const APPROVAL_WORKFLOW = "approval";
export const VOTE_SIGNAL = "vote";
/** Says that the request has changed, or ended, by some other means than a vote. */
export const CHANGED_SIGNAL = "changed";
/** Answers with the request's `Standing`. */
export const STANDING_QUERY = "standing";

export const WORKFLOW_VERSION = 2;

export interface ApprovalRequest {
  version: 1 | typeof WORKFLOW_VERSION;
  agent: string;
  id: string;
}

export function workflowId({ agent, id }: Pick<ApprovalRequest, "agent" | "id">): string {
  return `approval/${agent}/${id}`;
}

/** A request as Temporal's own tools show it. */
export interface Standing {
  state: string;
  /** The action, redacted. */
  summary: string;
  deadline: string;
  /** How many more approvals it needs, at least. */
  needed: number;
  routes: { route: string; quorum: number; approvedBy: string[]; tier: number; users: string[]; groups: string[] }[];
}

/** Empty where there is no such request. `next` and `waitMs` are absent once it has ended. */
export interface Progress {
  standing?: Standing;
  /** What is due if nobody answers, and how soon. */
  next?: "reminder" | "escalation" | "deadline";
  waitMs?: number;
}

/**
 * Each has the policy service count the stored votes and do what its own clock says is due. They differ in name so
 * that a history reads as what happened: a workflow that called the wrong one would change nothing.
 */
export type Activities = Record<
  "open" | "refresh" | "remind" | "escalate" | "expire",
  (request: ApprovalRequest) => Promise<Progress>
> & {
  /** Whether a signal holds a signed vote on this request. A refusal is recorded. */
  acceptVote(request: ApprovalRequest, signal: unknown): Promise<boolean>;
  /** Counts a vote. One that came too late is recorded as such. */
  review(request: ApprovalRequest, vote?: unknown): Promise<Progress>;
};
