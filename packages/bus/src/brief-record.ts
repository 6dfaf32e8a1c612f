import { redactAction, redactorFor, summaryOf, withRedactedEffects } from "#effects";
import type { ProposalDetail, ProposalRecord } from "./record.ts";
import type { Vault } from "./vault.ts";

/** A record with no summary, and no effects in its ruling. Both follow from its detail. */
export type BriefRecord = Omit<ProposalRecord, "summary"> & { summary?: undefined };

/** An outright allow is stored brief, until its next step. Every other record is stored in full. */
export type StoredRecord = ProposalRecord | (BriefRecord & { state: "allowed" });

export function inFull(
  brief: BriefRecord,
  { proposal, effects, secrets }: ProposalDetail,
  summary = summaryOf(redactAction(proposal.action)),
): ProposalRecord {
  return { ...brief, summary, ruling: withRedactedEffects(brief.ruling, effects, redactorFor(secrets)) };
}

export async function openRecord(vault: Vault, stored?: StoredRecord): Promise<ProposalRecord | undefined> {
  return stored && stored.summary === undefined ? inFull(stored, await vault.open(stored.detail)) : stored;
}
