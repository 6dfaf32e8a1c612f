import { isoTime } from "#protocol";
import { type Draft, moveTo } from "./draft.ts";
import type { InputOf } from "./input.ts";
import type { ProposalRecord, Remnant } from "./record.ts";
import { seal, type World } from "./world.ts";

/** Ends a proposal after stored state was lost, so that neither it nor its id can go ahead a second time. */
export function reconcile(
  before: ProposalRecord | undefined,
  { ended, isCurrent, remnant }: InputOf<"reconcile">,
  world: World,
): Draft | undefined {
  const record = before ?? (remnant && rebuilt(remnant, world));
  if (!record) return undefined;
  const draft: Draft = { world, record, events: [], commands: [] };
  const cause = "Holdpoint lost stored state, or was restored from a backup.";
  if (ended)
    return moveTo(draft, ended, `${cause} The audit record shows that this ended as ${ended}. It does not run again.`);
  const hasNotBegun = record.state === "pending" || (record.execute && record.state !== "running");
  return isCurrent && hasNotBegun
    ? moveTo(draft, "cancelled", `${cause} This did not run. Propose it again with a new id.`)
    : moveTo(draft, "unknown", `${cause} This may have run. Check what it changed before you propose it again.`);
}

/** The raw action is gone, so its redacted summary stands in its place. */
function rebuilt({ verdict, risk, ...kept }: Remnant, world: World): ProposalRecord {
  const proposal = { action: { kind: "intent", text: kept.summary }, session: kept.session } as const;
  return {
    ...kept,
    state: "unknown",
    changedAt: isoTime(world.now),
    ruling: { verdict, risk, effects: [], reasons: [], next: "" },
    detail: seal(world, { proposal, context: {}, effects: [] }),
  };
}
