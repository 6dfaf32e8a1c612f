import type { Mismatch } from "#bus";
import { someOf } from "./against-record.ts";
import type { Repaired } from "./repair.ts";

/** What people call the buckets whose names do not say it. */
const CONTENTS: Record<string, string> = {
  accounts: "what limits and budgets have used",
  applied: "the list of what can be undone",
  ballots: "votes",
  handouts: "which approvals were used",
  pending: "the list of open requests",
  policy: "the policy in force",
  seats: "the list of each agent's requests",
  tightened: "which agents are held to the level strict",
  vault: "large actions and output",
};

export function describeLoss(bucket: string): string {
  return `NATS has lost data from its bucket ${bucket}${CONTENTS[bucket] ? ` (${CONTENTS[bucket]})` : ""}.`;
}

export const isRestore = ({ kind }: Mismatch): boolean => kind === "restore" || kind === "restore_with_record";

function nextSteps(mismatches: Mismatch[]): string {
  const addAgain = "add again any agent or person who is missing";
  if (mismatches.some(({ kind }) => kind === "restore_with_record")) {
    return `Nothing that happened after the backup is known: an id that has run since would run again, and whoever was revoked or stopped since is let in. Revoke and stop those again, ${addAgain}`;
  }
  if (mismatches.some(isRestore)) return `Now ${addAgain}`;
  return mismatches.every(({ kind }) => kind === "record")
    ? "NATS is whole, and a restore would make it forget what has run since the backup. Check the disk"
    : `Check the disk, and \`holdpoint audit verify\`. Then restore a backup, or ${addAgain}`;
}

/** What agents are told. */
export function reasonFor(mismatches: Mismatch[]): string {
  const restore = mismatches.find(isRestore);
  return restore?.problem ?? "Stored state was lost or damaged.";
}

/** What happened, what was done about it, and how to go on. */
export function describeRepair(
  mismatches: Mismatch[],
  { stops, grants, revoked, cancelled, unknown }: Repaired,
): string {
  return [
    ...mismatches.map(({ problem }) => problem),
    "Everything is stopped.",
    stops > 0 && `Stops and pauses put back from the audit record: ${stops}.`,
    revoked.length > 0 && `Revoked again: ${someOf(revoked)}.`,
    grants > 0 && `Standing grants withdrawn: ${grants}.`,
    cancelled.length > 0 && `Cancelled: ${someOf(cancelled)}.`,
    unknown.length > 0 && `These may have run, so check what they changed: ${someOf(unknown)}.`,
    unknown.length > 0 && "`holdpoint explain ID` shows each, and this alert's evidence lists them.",
    `${nextSteps(mismatches)}, and run \`holdpoint resume\`.`,
  ]
    .filter(Boolean)
    .join(" ");
}
