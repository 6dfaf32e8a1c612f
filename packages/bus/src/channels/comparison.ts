import type { Remnant } from "#lifecycle";
import type { FinalState, ProposalRef, Stop } from "#protocol";
import type { Bucket, Call, Queue } from "../channel.ts";

/** How much a bucket held at one moment. Times are in milliseconds, by NATS's clock. */
export interface Mark {
  at: number;
  keys: number;
  first: { seq: number; time: number };
  last: { seq: number; time: number };
  /** 0 where entries never expire. */
  maxAgeMs: number;
}

export interface Comparison {
  /** The run of the NATS server whose data was last compared with the audit record. */
  server?: string;
  /** By bucket. */
  marks: Record<string, Mark>;
}

export const LAST_COMPARISON = "last";

export const comparisonBucket: Bucket<Comparison> = {
  kind: "bucket",
  name: "comparison",
  writers: ["policy"],
  readers: [],
};

/** A way in which the stores disagree. */
export interface Mismatch {
  problem: string;
  /** `record`: only ClickHouse has lost something. `restore_with_record`: nothing shows what has happened since the backup. */
  kind?: "record" | "restore" | "restore_with_record";
  /** Everything has been stopped for it, and people have been told. */
  handled?: boolean;
}

/** Keyed so that a loss which cannot be mended stops everything only once. */
export const mismatchesBucket: Bucket<Mismatch> = {
  kind: "bucket",
  name: "mismatches",
  writers: ["policy", "audit"],
  readers: [],
};

export interface Identity {
  kind: "agent" | "person";
  name: string;
}

export interface RecordedIdentity extends Identity {
  isRevoked: boolean;
  /** When it was last revoked, if ever. */
  revokedAt?: string;
  /** When its credentials were last replaced, if ever. */
  rotatedAt?: string;
  /** A person's roles and groups, and the names that they may enrol. */
  rights: string[];
}

/** What the audit record says is in force. */
export interface RecordedControls {
  stops: Stop[];
  identities: RecordedIdentity[];
  /** Marks have been taken before. */
  isWatched: boolean;
  /** How many proposals were decided since the time that was asked about. */
  proposals: number;
}

export interface RecordedProposal extends ProposalRef {
  /** The id of the last event that moved it. */
  event: string;
  ended?: FinalState;
}

const toAudit = { kind: "call", from: ["policy"], to: ["audit"] } as const;

/** Answered only once the events that NATS holds are in ClickHouse. */
export const recordedControlsCall: Call<{ since: string }, RecordedControls> = {
  ...toAudit,
  name: "recorded_controls",
};

/** A page at a time, the newest first. `next` is where the following page begins. */
export const recordedProposalsCall: Call<
  { since: string; from?: number },
  { proposals: RecordedProposal[]; next?: number }
> = { ...toAudit, name: "recorded_proposals" };

export const remnantsCall: Call<ProposalRef[], Remnant[]> = { ...toAudit, name: "remnants" };

/** Credentials that were withdrawn, and that lost data would let in again. */
export const revocationsQueue: Queue<Identity> = {
  kind: "queue",
  name: "revocations",
  from: ["policy"],
  to: "gateway",
  inFlight: 1,
};
