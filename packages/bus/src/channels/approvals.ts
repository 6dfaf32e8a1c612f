import type { Choice, ProposalRef, Status } from "#protocol";
import type { Queue, Statement } from "../channel.ts";
import type { Signed } from "../secrets/keyring.ts";

export interface Vote extends ProposalRef {
  voteId: string;
  digest: string;
  voter: string;
  choice: Choice;
  channel: string;
  time: string;
  /** Redacted, since votes are kept in workflow histories. */
  note?: string;
}

export const voteStatement: Statement<Vote> = { kind: "statement", name: "vote", signers: ["gateway", "chat"] };

/** The part of a proposal's record that belongs to its approval. */
export interface ApprovalRecord {
  deadline: string;
  fallback: "reject" | "allow";
  /** The ids of the votes that were counted. */
  counted: string[];
}

export function approvalStatusOf({ deadline }: ApprovalRecord): Status["approval"] {
  return { deadline };
}

export type ApprovalOrder = ProposalRef & ({ type: "open" } | { type: "close" });

export const approvalOrdersQueue: Queue<ApprovalOrder> = {
  kind: "queue",
  name: "approval_orders",
  from: ["policy"],
  to: "approvals",
  inFlight: 32,
};

export const votesQueue: Queue<ProposalRef & { vote: Signed<Vote> }> = {
  kind: "queue",
  name: "votes",
  from: ["gateway", "chat"],
  to: "approvals",
  inFlight: 32,
};

/** How a workflow ended: with a vote, or with none by the deadline. The policy service checks either claim. */
export type Answer = ProposalRef & { vote?: Signed<Vote> };

export const answersQueue: Queue<Answer> = { kind: "queue", name: "answers", from: ["approvals"], to: "policy" };
