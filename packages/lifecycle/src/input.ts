import type { ChangeList, Effect, Facts, FinalState, Impact, ProposalRef, Result, Stop } from "#protocol";
import type { ProposalDetail, Remnant } from "./record.ts";
import type { VerifiedVote } from "./requests/vote.ts";
import type { Sealed } from "./sealed.ts";

export interface Classified extends ProposalRef {
  digest: string;
  /** In milliseconds since 1970. */
  receivedAt: number;
  /** The policy whose settings the classifier used. */
  policyHash: string;
  detail: Sealed<ProposalDetail>;
}

/** Names the run permit that an executor holds. */
export interface PermitRef {
  digest: string;
  serial: number;
}

/** A change that an executor has measured, and not yet made. */
export interface Held {
  digest: string;
  impact: Impact;
  effects: Sealed<Effect[]>;
  changes: Sealed<ChangeList>;
}

export interface Finished {
  type: "finished";
  exitCode: number;
  result: Sealed<Result>;
  outputHash: string;
  limit?: string;
  /** Why its changes were not applied, where that was not the command's own doing. */
  dropped?: string;
  held?: Held;
  hasSent?: boolean;
}

/** What an action would change in a remote system. A run waits for the reply, with any transaction open. */
export interface Previewed {
  type: "previewed";
  preview: Held;
  /** More rows than this need an approval of their own. */
  maxRows?: number;
}

export type Outcome = { run: string } & (
  | Finished
  | Previewed
  /** It was to be previewed, or was approved with a preview, and none can be had. Nothing has changed. */
  | { type: "unpreviewed"; why: string }
  | { type: "refused"; why: string }
  | { type: "lost" }
);

/** What a hook measured. The effects have been redacted. */
export interface ReportedChanges {
  counts: Impact;
  effects: Effect[];
  changes?: Sealed<ChangeList>;
}

/** All that can happen to a proposal. */
export type Input =
  /** `isLate`: its agent has stopped waiting. `traceId` serves where the proposal names no trace. */
  | { type: "admit"; classified: Classified; detail: ProposalDetail; traceId: string; isLate?: boolean }
  /** An executor asks to begin its task. */
  | { type: "claim"; permit: PermitRef; run: string }
  /** The facts just before a run: from the agent, or from an executor that found them changed. */
  | { type: "recheck"; facts: Facts; permit?: PermitRef }
  | { type: "outcome"; outcome: Outcome }
  /** Counts one of the stored votes that have no receipt: a rejection, or else the first. */
  | { type: "vote"; votes: VerifiedVote[] }
  /** Does what a request's clock makes due. `votes` are all that were stored by `readAt`. */
  | { type: "tick"; votes: VerifiedVote[]; readAt: number }
  | { type: "report"; result: Sealed<Result>; outputHash: string; measured?: ReportedChanges }
  /** `by` is the person who withdraws a request for an elevation. */
  | { type: "cancel"; hasExpired?: boolean; by?: string }
  | { type: "stop"; stop: Stop }
  /** The request that it joined may have ended, or `usedBy` has taken its approval. */
  | { type: "settle"; usedBy?: string }
  /** The watchdog looks for a proposal that its agent or executor has left. */
  | { type: "visit"; periodMs: number }
  /** One of its messages fails whenever it is handled. */
  | { type: "abandon" }
  /**
   * The stores disagree. `ended` is from the audit record. `isCurrent`: nothing can have happened to it that its record
   * lacks. `remnant` serves where it has no record left.
   */
  | { type: "reconcile"; ended?: FinalState; isCurrent: boolean; remnant?: Remnant };

export type InputOf<Type extends Input["type"]> = Extract<Input, { type: Type }>;
