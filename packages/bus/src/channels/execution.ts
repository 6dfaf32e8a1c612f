import type { Outcome, PermitRef, RunPermit, Sealed } from "#lifecycle";
import {
  type Action,
  type ActionOf,
  type Context,
  type Facts,
  type LiveOutput,
  type ProposalRef,
  subjectToken,
  type UndoReport,
} from "#protocol";
import type { Bucket, Call, Queue, Statement } from "../channel.ts";
import type { Signed } from "../secrets/keyring.ts";

export const permitStatement: Statement<RunPermit> = { kind: "statement", name: "grant", signers: ["policy"] };

/** Keyed by pool, like every channel to the executor that is not keyed by run. */
export const permitsQueue: Queue<Signed<RunPermit>> = {
  kind: "queue",
  name: "grants",
  from: ["policy"],
  to: "executor",
  // Executors choose what runs next, so they must be shown what lies behind one agent's backlog.
  inFlight: 1_000_000,
};

export type Claim = ProposalRef &
  PermitRef & {
    run: string;
    /** The facts as they are now, where they are not those that were approved. Nothing may then run. */
    changed?: Sealed<Facts>;
  };

/** Asks to begin a run. The reply names the one run that may. */
export const claimsQueue: Queue<Claim, { run?: string }> = {
  kind: "queue",
  name: "claims",
  from: ["executor"],
  to: "policy",
};

/** The reply names the run that may go on, if any. */
export const outcomesQueue: Queue<ProposalRef & Outcome, { run?: string }> = {
  kind: "queue",
  name: "outcomes",
  from: ["executor"],
  to: "policy",
};

/** Change sets that will never be applied. */
export const discardsQueue: Queue<{ changeSet: string }> = {
  kind: "queue",
  name: "discards",
  from: ["policy"],
  to: "executor",
};

/** Keyed by run. Only the executor that has the run in hand answers, with its output from these offsets on. */
export const liveOutputCall: Call<{ stdout: number; stderr: number }, LiveOutput> = {
  kind: "call",
  name: "live_output",
  from: ["executor", "gateway"],
  to: ["executor"],
};

/** Reads one piece of a stream that a result names as `raw`, in base64. */
export const rawOutputCall: Call<{ sha256: string; piece: number }, { data: string }> = {
  kind: "call",
  name: "raw_output",
  from: ["gateway"],
  to: ["executor"],
};

export const redirectCall: Call<ProposalRef & { action: ActionOf<"http"> }, { objection?: string }> = {
  kind: "call",
  name: "redirect",
  from: ["executor"],
  to: ["policy"],
};

export interface FactsRequest {
  agent: string;
  session?: string;
  action: Action;
  context: Context;
}

export const factsCall: Call<FactsRequest, Facts> = {
  kind: "call",
  name: "facts",
  from: ["classifier", "policy", "gateway", "chat"],
  to: ["executor"],
};

/** The linked worktrees that an agent's actions have made, which count as part of its workspace. */
export const worktreesCall: Call<{ agent: string; workspace: string }, { folders: string[] }> = {
  kind: "call",
  name: "worktrees",
  from: ["classifier"],
  to: ["executor"],
};

/** An action that has changed a workspace or a remote system, and has not been undone. */
export interface Applied extends ProposalRef {
  session?: string;
  pool: string;
  /** Its changes to files. */
  changeSet?: string;
  /** What was saved to take back its remote change. */
  saved?: string;
  /** The undo that has taken `saved`: it is making its change, or was cut short in the middle of that. */
  takenBy?: { request: string; lost?: string };
  isRemoteUndone?: boolean;
  /** Writes that its code sent through the gate, which its effects do not tell of. */
  sent?: string[];
  impact: string;
  appliedAt: number;
  /** Its place in the order of changes: a revision of the bucket, which unlike the clock never steps back. */
  sequence?: number;
}

export const appliedBucket: Bucket<Applied> = {
  kind: "bucket",
  name: "applied",
  writers: ["executor"],
  readers: ["gateway"],
  ttl: "retention",
};

/** A part that is left out matches any. */
export function appliedKey({ agent, session, id }: Partial<Applied>): string {
  return [agent, session, id].map((part) => (part === undefined ? "*" : subjectToken(part))).join(".");
}

/** Takes back one action, or else all of a session's. */
export interface UndoOrder {
  agent: string;
  id?: string;
  session?: string;
  /** The person who asked. Without one, it is done only if the policy reverts failed sessions. */
  by?: string;
  /** Nothing applied later than this is undone. `through`, the last sequence to undo, says so exactly. */
  orderedAt: number;
  through?: number;
  /** Actions that an earlier part of the same order has reported on. */
  passed?: string[];
}

export const undoStatement: Statement<UndoOrder> = { kind: "statement", name: "undo", signers: ["gateway", "policy"] };

export const undoQueue: Queue<Signed<UndoOrder>, UndoReport> = {
  kind: "queue",
  name: "undo",
  from: ["gateway", "policy"],
  to: "executor",
  inFlight: 1,
  maxAgeSeconds: 600,
};
