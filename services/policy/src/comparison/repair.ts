import { randomUUID } from "node:crypto";
import {
  elevationsBucket,
  endElevation,
  type Mark,
  messageTo,
  type RecordedIdentity,
  type RecordedProposal,
  recordedProposalsCall,
  remnantsCall,
  revocationsQueue,
  revokeGrants,
} from "#bus";
import { BY_COMPARISON, recordKey } from "#lifecycle";
import { isoTime } from "#protocol";
import type { Dependencies } from "../dependencies.ts";
import type { Ledger } from "../ledger.ts";
import { ASKING, holdsWithdrawn, MARGIN_MS, readControls, standingOf, storedIdentity } from "./against-record.ts";

/** What a repair did, for the people who must judge it. */
export interface Repaired {
  stops: number;
  grants: number;
  revoked: string[];
  cancelled: string[];
  unknown: string[];
}

interface Damage {
  /** The proposals' bucket. */
  mark?: Mark;
  isRestore: boolean;
}

/** Takes from the audit record only what makes Holdpoint stricter. Safe to repeat. */
export async function repair(dependencies: Dependencies, ledger: Ledger, damage: Damage): Promise<Repaired> {
  const { bus, stops } = dependencies;
  const controls = await readControls(dependencies);
  const repaired: Repaired = { stops: 0, grants: 0, revoked: [], cancelled: [], unknown: [] };
  // First, or a stop would call "cancelled" what may have run.
  const since = isoTime(Date.now() - (damage.mark?.maxAgeMs ?? 0) + MARGIN_MS);
  let from: number | undefined;
  do {
    const page = await bus.call(recordedProposalsCall, { since, from }, ASKING);
    await endProposals(dependencies, ledger, page.proposals, damage, repaired);
    from = page.next;
  } while (from !== undefined);

  for (const stop of controls.stops) {
    if (await stops.isStored(stop)) continue;
    await stops.reinstate(stop);
    repaired.stops++;
  }
  for (const identity of controls.identities) {
    if (!(await isLetInAgain(dependencies, identity))) continue;
    await bus.send(messageTo(revocationsQueue, { kind: identity.kind, name: identity.name }));
    repaired.revoked.push(identity.name);
  }
  // Their uses and revocations may be among what was lost.
  repaired.grants = await revokeGrants(bus, BY_COMPARISON, () => true);
  const end = { at: isoTime(), by: BY_COMPARISON, why: "Stored state was lost, or restored from a backup." };
  for (const { elevation } of await (await bus.store(elevationsBucket)).values()) {
    if (!elevation.ended) await endElevation(bus, elevation.id, end);
  }
  return repaired;
}

async function endProposals(
  dependencies: Dependencies,
  ledger: Ledger,
  page: RecordedProposal[],
  { isRestore }: Damage,
  repaired: Repaired,
): Promise<void> {
  const judged = await Promise.all(page.map(async (each) => ({ ...each, is: await standingOf(dependencies, each) })));
  const lost = judged.filter(({ is }) => is === "lost").map(({ agent, id }) => ({ agent, id }));
  const found = lost.length > 0 ? await dependencies.bus.call(remnantsCall, lost, ASKING) : [];
  const remnants = new Map(found.map((remnant) => [recordKey(remnant), remnant]));
  const end = async ({ is, ended, ...ref }: (typeof judged)[number]): Promise<void> => {
    const isCurrent = !isRestore && (is === "current" || is === "unlisted");
    const input = { type: "reconcile", ended, isCurrent, remnant: remnants.get(recordKey(ref)) } as const;
    const { record, moved } = await ledger.apply(ref, { id: randomUUID(), isRepeat: false }, input);
    if (record && moved && !ended) repaired[record.state === "cancelled" ? "cancelled" : "unknown"].push(record.id);
  };
  await Promise.all(judged.filter(({ is }) => is !== "ended").map(end));
}

/** Whether NATS holds credentials or rights that the record says were taken away. */
async function isLetInAgain(dependencies: Dependencies, recorded: RecordedIdentity): Promise<boolean> {
  const { value: stored, writtenAt = new Date() } = await storedIdentity(dependencies, recorded);
  if (holdsWithdrawn(recorded, stored)) return true;
  if (!stored || stored.revoked) return false;
  if (writtenAt.getTime() < Date.parse(recorded.revokedAt ?? "")) return true;
  return [stored.roles, stored.groups, stored.enrols].flat().some((right) => right && !recorded.rights.includes(right));
}
