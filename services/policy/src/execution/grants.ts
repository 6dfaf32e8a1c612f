import {
  discardsQueue,
  type ExecutionRecord,
  grantStatement,
  grantsQueue,
  type Parcel,
  type ProposalRecord,
  parcel,
  refOf,
} from "#bus";
import { isFinal, isoTime } from "#protocol";
import type { Dependencies } from "../dependencies.ts";
import type { Reaction } from "../step.ts";

const GRANT_LIFETIME_MS = 15 * 60_000;

export type Executed = ProposalRecord & { execution: ExecutionRecord };

export function isExecuted(record: ProposalRecord): record is Executed {
  return record.execute && record.execution !== undefined;
}

/** Whether its task may be done now, and nobody has begun it. Only a rehearsal needs no allow or approval. */
export function awaitsExecutor(record: ProposalRecord): record is Executed {
  if (!isExecuted(record) || record.execution.run) return false;
  const { state, execution } = record;
  return execution.task === "rehearse" ? state === "running" : state === "allowed" || state === "approved";
}

export function discardHeld(execution: ExecutionRecord | undefined): Parcel[] {
  const { changeSet, pool } = execution ?? {};
  return changeSet ? [parcel(discardsQueue, { changeSet }, { key: pool })] : [];
}

export function issueGrants({ keyring }: Dependencies): Reaction {
  return (_before, record) => {
    // Changes that an executor has claimed to apply are its own to clear away.
    if (isFinal(record.state)) return { parcels: record.execution?.run ? [] : discardHeld(record.execution) };
    if (!awaitsExecutor(record)) return {};
    const { pool, task, serial, changeDigest, rows } = record.execution;
    const expiresAt = isoTime(Date.now() + GRANT_LIFETIME_MS);
    const grant = { ...refOf(record), task, digest: record.digest, serial, changeDigest, rows, expiresAt };
    return { parcels: [parcel(grantsQueue, keyring.sign(grantStatement, grant), { key: pool })] };
  };
}
