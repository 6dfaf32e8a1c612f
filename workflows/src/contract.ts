/** What workflow code and the approvals service agree on. Histories keep all of it, so it holds no secret. */

export const TASK_QUEUE = "holdpoint-approvals";
export const APPROVAL_WORKFLOW = "approval";
export const VOTE_SIGNAL = "vote";
export const CLOSE_SIGNAL = "close";

export interface ApprovalRequest {
  version: 1;
  agent: string;
  id: string;
  digest: string;
  deadline: string;
}

export function workflowId({ agent, id }: Pick<ApprovalRequest, "agent" | "id">): string {
  return `approval/${agent}/${id}`;
}

export interface Activities {
  /** Whether a signal holds a valid vote on this request. A refusal is recorded. */
  acceptVote(request: ApprovalRequest, signal: unknown): Promise<boolean>;
  isPending(request: ApprovalRequest): Promise<boolean>;
  /** Tells the policy service of the deciding vote, or that there was none in time. */
  conclude(request: ApprovalRequest, vote?: unknown): Promise<void>;
}
