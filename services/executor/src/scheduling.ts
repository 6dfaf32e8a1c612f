import { type Bus, RetryLater } from "#bus";
import type { ProposalRecord, RunPermit } from "#lifecycle";
import { Slots } from "./slots.ts";

const COMMANDS_AT_ONCE = 16;
const APPLIES_AT_ONCE = 8;
/** A permit that has waited this long goes back to the queue, where a replica with room may get it. */
const HAND_BACK_MS = 5000;
/** One for which there is no room to wait comes again after half the time since its proposal last moved, within these. */
const RETRY_MS = { least: 1000, most: 60_000 };

export type Schedule = (permit: RunPermit, record: ProposalRecord, task: () => Promise<void>) => Promise<void>;

/** Runs each task when its turn comes. Nothing is claimed before that, so a crash costs a waiting task nothing. */
export function scheduler({ lifetime }: Bus): Schedule {
  // An apply runs no command, so it never waits for one.
  const [commands, applies] = [new Slots(COMMANDS_AT_ONCE), new Slots(APPLIES_AT_ONCE)];
  return async (permit, record, task) => {
    const expiresAt = Date.parse(permit.expiresAt);
    // It will only be refused.
    if (expiresAt < Date.now()) return task();
    const [slots, party] = [permit.task === "apply" ? applies : commands, partyOf(permit, record)];
    if (slots.isCrowded(party)) {
      const waited = Date.now() - Date.parse(record.changedAt);
      throw new RetryLater(Math.min(Math.max(Math.round(waited / 2), RETRY_MS.least), RETRY_MS.most));
    }
    const patience = new AbortController();
    const timer = setTimeout(() => patience.abort(), HAND_BACK_MS);
    const stopWaiting = lifetime.whenStopping(() => patience.abort());
    const release = await slots.acquire(party, expiresAt, patience.signal);
    clearTimeout(timer);
    stopWaiting();
    if (!release) throw new RetryLater(0);
    await task().finally(release);
  };
}

/** What a person waits for, and what is half done, does not queue behind its own agent's new commands. */
function partyOf({ agent, serial }: RunPermit, { approval, undoes }: ProposalRecord): string {
  if (undoes) return `${agent} undo`;
  return approval?.approved || serial > 1 ? `${agent} follow-up` : agent;
}
