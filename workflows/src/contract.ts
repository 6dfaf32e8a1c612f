/** What workflow code and the approvals service agree on. Histories keep all of it, so it holds no secret. */

export const TASK_QUEUE = "holdpoint-approvals";
export const APPROVAL_WORKFLOW = "approval";
export const VOTE_SIGNAL = "vote";
/** Says that the request has changed, or ended, by some other means than a vote. */
export const CHANGED_SIGNAL = "changed";

export interface ApprovalRequest {
  version: 1;
  agent: string;
  id: string;
}

export function workflowId({ agent, id }: Pick<ApprovalRequest, "agent" | "id">): string {
  return `approval/${agent}/${id}`;
}

export interface Activities {
  /** Whether a signal holds a signed vote on this request. A refusal is recorded. */
  acceptVote(request: ApprovalRequest, signal: unknown): Promise<boolean>;
  /**
   * Has the policy service count the votes, and remind, escalate or expire as is due. Gives the time until the next
   * of those, or none once the request has ended.
   */
  review(request: ApprovalRequest, vote?: unknown): Promise<{ waitMs?: number }>;
}
