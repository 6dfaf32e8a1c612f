import type { Notice, RequestSlot, Sealed, StoredElevation, StoredGrant, Vote } from "#lifecycle";
import type { Action, EditPreview, GrantBounds, GrantTerms, ProposalRef } from "#protocol";
import type { Progress } from "#workflows";
import type { Bucket, Call, Queue, Statement } from "../channel.ts";
import type { Signed } from "../secrets/keyring.ts";

export const voteStatement: Statement<Vote> = { kind: "statement", name: "vote", signers: ["gateway", "chat"] };

/**
 * Each request's uncounted votes, in the order in which they were cast. The policy service counts from here, so
 * nobody who controls Temporal can withhold a vote or choose the order.
 */
export const ballotsBucket: Bucket<Signed<Vote>[]> = {
  kind: "bucket",
  name: "ballots",
  writers: ["gateway", "chat"],
  readers: ["policy"],
  ttl: "retention",
};

export const votesQueue: Queue<ProposalRef & { vote: Signed<Vote> }> = {
  kind: "queue",
  name: "votes",
  from: ["gateway", "chat"],
  to: "approvals",
  inFlight: 32,
};

/** New requests, whose workflows are yet to start. Apart from the orders, so that a burst delays none of those. */
export const openingsQueue: Queue<ProposalRef> = {
  kind: "queue",
  name: "openings",
  from: ["policy"],
  to: "approvals",
  inFlight: 4,
};

export const approvalOrdersQueue: Queue<ProposalRef & { type: "reopen" | "close" }> = {
  kind: "queue",
  name: "approval_orders",
  from: ["policy"],
  to: "approvals",
  inFlight: 32,
};

/** Asks the policy service to count a request's votes and do what is due. It claims nothing, so a forged one gains nothing. */
export const reviewsQueue: Queue<ProposalRef & { vote?: Signed<Vote> }, Progress> = {
  kind: "queue",
  name: "reviews",
  from: ["approvals", "policy"],
  to: "policy",
};

export const noticesQueue: Queue<Notice> = {
  kind: "queue",
  name: "notices",
  from: ["policy"],
  to: "chat",
  inFlight: 16,
  maxAgeSeconds: 7 * 86_400,
};

export const editPreviewCall: Call<ProposalRef & { action: Sealed<Action> }, EditPreview> = {
  kind: "call",
  name: "edit_preview",
  from: ["gateway", "chat"],
  to: ["policy"],
};

export const grantPreviewCall: Call<ProposalRef & { bounds: GrantBounds }, GrantTerms> = {
  kind: "call",
  name: "grant_preview",
  from: ["gateway", "chat"],
  to: ["policy"],
};

/** Keyed by the grant's id. */
export const standingGrantsBucket: Bucket<StoredGrant> = {
  kind: "bucket",
  name: "standing_grants",
  writers: ["policy", "gateway"],
  readers: [],
};

/** Keyed by the id of its request. One that has ended stays, so that a step which is repeated cannot start it again. */
export const elevationsBucket: Bucket<StoredElevation> = {
  kind: "bucket",
  name: "elevations",
  writers: ["policy", "gateway"],
  readers: [],
  ttl: "retention",
};

/** Keyed by agent. */
export const slotsBucket: Bucket<RequestSlot[]> = {
  kind: "bucket",
  name: "seats",
  writers: ["policy"],
  readers: [],
  ttl: "retention",
};

export interface Settlement extends ProposalRef {
  /** The proposal that has taken its approval. */
  usedBy?: string;
  /** More proposals of the agent to settle after it, in order. */
  queued?: string[];
}

/** Brings a proposal's request slot, and the proposals that joined it, up to date. */
export const settlementsQueue: Queue<Settlement> = {
  kind: "queue",
  name: "settlements",
  from: ["policy"],
  to: "policy",
};

/** Single-use claims, keyed by record: the id of the one proposal that has its answer. */
export const answerClaimsBucket: Bucket<string> = {
  kind: "bucket",
  name: "handouts",
  writers: ["policy", "gateway"],
  readers: [],
  ttl: "retention",
};
