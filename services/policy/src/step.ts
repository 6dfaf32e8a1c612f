import type { Parcel, ProposalDetail, ProposalRecord } from "#bus";
import { type EventBody, isoTime, type State } from "#protocol";

/** One change to a proposal, with all that it causes. */
export interface Step {
  record: ProposalRecord;
  /** The record's detail, where it is open already. */
  detail?: ProposalDetail;
  events?: EventBody[];
  parcels?: Parcel[];
}

/** Adds to a step whatever follows from a change of state, whichever input caused it. */
export type Reaction = (before: State | undefined, record: ProposalRecord) => Omit<Step, "record">;

/** `next` is what the agent is told: what happened, and what it can do now. */
export function moveTo(record: ProposalRecord, state: State, next: string): ProposalRecord {
  return { ...record, state, changedAt: isoTime(), ruling: { ...record.ruling, next } };
}

/** Ends a proposal that has run, by its exit code. */
export function endByExitCode(record: ProposalRecord, exitCode: number): ProposalRecord {
  return exitCode === 0
    ? moveTo(record, "succeeded", "It ran and succeeded.")
    : moveTo(record, "failed", `It failed with exit code ${exitCode}. The result has its output.`);
}
