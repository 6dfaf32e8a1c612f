import type {
  Action,
  ApprovalStatus,
  Choice,
  EditPreview,
  Effect,
  GrantBounds,
  GrantTerms,
  ProposalRef,
  StandingGrant,
} from "#protocol";
import type { Flow } from "#rules";
import type { Bucket, Call, Queue, Statement } from "../channel.ts";
import type { Signed } from "../secrets/keyring.ts";
import type { Sealed } from "../vault.ts";

/** Who answered, and where. */
export interface Origin {
  /** A person's name, or `slack:U123` for a chat user who is linked to none. */
  voter: string;
  channel: string;
  /** Their id on the chat platform that `channel` names. */
  user?: string;
}

interface Answer extends Origin {
  voteId: string;
  choice: Choice;
  time: string;
  /** Redacted, since votes are kept in workflow histories. */
  note?: string;
}

export interface Vote extends ProposalRef, Answer {
  digest: string;
  confirm?: string;
  action?: Sealed<Action>;
  grant?: GrantBounds;
}

export const voteStatement: Statement<Vote> = { kind: "statement", name: "vote", signers: ["gateway", "chat"] };

/** What became of a vote. */
export interface Receipt extends Answer {
  /** The id of the key that signed the vote. */
  key?: string;
  /** Why it was not counted. */
  refusal?: VoteRefusal;
  lapsed?: boolean;
  /** The routes that an approval counted on. */
  routes?: string[];
}

export interface VoteRefusal {
  code: "late" | "repeated" | "unauthorised" | "changed" | "unconfirmed" | "refused";
  why: string;
}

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
  group: string;
  /** Equal for proposals that put the very same question. */
  key: string;
  receipts: Receipt[];
  approved?: boolean;
  /** The digest of the agent's own action, once an edit has replaced it. */
  proposedDigest?: string;
}

export function approvalStatusOf({ deadline, joined, edit }: ApprovalRecord): ApprovalStatus {
  return { deadline, joined, edit };
}

/**
 * Each request's uncounted votes, in the order in which they were cast. The policy service counts from here, so
 * nobody who controls Temporal can withhold a vote or change the order.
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

/** New requests, whose workflows are yet to start. Apart from the orders, since these may be kept waiting. */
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

/**
 * A workflow asks the policy service to count a request's votes and do what is due. It claims nothing, so a forged
 * one gains nothing. The reply says how soon to ask again, and is empty once the request has ended.
 */
export const reviewsQueue: Queue<ProposalRef & { vote?: Signed<Vote> }, { waitMs?: number }> = {
  kind: "queue",
  name: "reviews",
  from: ["approvals"],
  to: "policy",
};

/** Something about a request that people should hear. Notices can overtake each other: show the record as it is. */
export interface Notice extends ProposalRef {
  /** `voted` covers edits. `ended` means that the wait is over; an approved action may still be running. */
  type: "opened" | "reminder" | "escalated" | "voted" | "ended";
  /** Whom to call on. Both are empty where any approver may answer. */
  users: string[];
  groups: string[];
}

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

export interface StoredGrant {
  grant: Omit<StandingGrant, "used">;
  origin: Origin;
  /** The latest proposals that it allowed, so that one which is handled twice uses it once. */
  usedBy: string[];
  used: number;
}

export function isLive({ grant: { expiresAt, uses = Infinity }, used }: StoredGrant): boolean {
  return used < uses && (expiresAt === undefined || Date.parse(expiresAt) > Date.now());
}

/** Keyed by the grant's id. */
export const standingGrantsBucket: Bucket<StoredGrant> = {
  kind: "bucket",
  name: "standing_grants",
  writers: ["policy", "gateway"],
  readers: [],
};

/** A proposal that waits, or whose answer a retry may still take. */
export interface Seat {
  id: string;
  /** The questions that it stands for: its own, and that of an edit. */
  keys: string[];
  joined?: string;
  answered?: boolean;
  /** In milliseconds. It is dropped then, should nothing else have removed it. */
  until: number;
}

/** Keyed by agent. One write both finds a request to join and enforces the cap, whichever replica makes it. */
export const seatsBucket: Bucket<Seat[]> = {
  kind: "bucket",
  name: "seats",
  writers: ["policy"],
  readers: [],
  ttl: "retention",
};

/** Brings a proposal's seat, and the proposals that joined it, up to date. `usedBy` has taken its approval. */
export const settlementsQueue: Queue<ProposalRef & { usedBy?: string }> = {
  kind: "queue",
  name: "settlements",
  from: ["policy"],
  to: "policy",
};

/** Keyed by record: the id of the one proposal that was handed its answer. */
export const handoutsBucket: Bucket<string> = {
  kind: "bucket",
  name: "handouts",
  writers: ["policy", "gateway"],
  readers: [],
  ttl: "retention",
};
