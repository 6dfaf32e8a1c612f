import type { ProposalRef, Stop } from "#protocol";
import type { StoredGrant } from "./approval/grant-uses.ts";
import type { StoredElevation } from "./elevation/stored.ts";
import type { Task } from "./record.ts";

/** Lets an executor do one task for one action, once. */
export interface RunPermit extends ProposalRef {
  task: Task;
  digest: string;
  /** Tells this permit from earlier ones for the same action. */
  serial: number;
  /** The measurement that was decided on: the change set to apply, or the preview. */
  changeDigest?: string;
  expiresAt: string;
}

/** Something about a request that people should hear. Notices can overtake each other: show the record as it is. */
export interface Notice extends ProposalRef {
  /** `voted` covers edits. `ended` means that the wait is over; an approved action may still be running. */
  type: "opened" | "reminder" | "escalated" | "voted" | "ended";
  /** Whom to call on. Both are empty where any approver may answer. */
  users: string[];
  groups: string[];
}

/** A message for some service. */
export type Send =
  | { send: "permit"; permit: RunPermit; pool: string }
  | { send: "discard"; changeSet: string; pool: string }
  | { send: "undoSession"; session: string; pool: string }
  | { send: "notify"; notice: Notice }
  | { send: "workflow"; order: "open" | "reopen" | "close" }
  | { send: "settle"; id: string; usedBy?: string };

/** A change to shared state. Each is safe to repeat. */
export type Write =
  | { type: "stop"; stop: Omit<Stop, "since"> }
  /** Brings the proposal's entry in an index into line with its record. */
  | { type: "index"; name: "pending" | "running" }
  | { type: "saveGrant"; grant: StoredGrant }
  | { type: "saveElevation"; elevation: StoredElevation }
  /** Ends the session's failure streak, unless it is one of the action with the digest `spared`. */
  | { type: "endStreak"; spared?: string }
  /** Gives back whatever the proposal has reserved and its record does not keep. */
  | { type: "release" };

/** What the shell does once the record is stored. */
export type Command = Send | Write;
