import {
  agentsBucket,
  comparisonBucket,
  type Entry,
  isPassing,
  LAST_COMPARISON,
  LOCAL_NAMES,
  type Mark,
  outboxOf,
  pendingBucket,
  peopleBucket,
  proposalsBucket,
  type RecordedControls,
  type RecordedIdentity,
  type RecordedProposal,
  recordedControlsCall,
  recordedProposalsCall,
  recordOf,
  streamOf,
} from "#bus";
import { type Holder, type Person, recordKey } from "#lifecycle";
import { describeStopTarget, isFinal, isoTime } from "#protocol";
import type { Dependencies } from "../dependencies.ts";

export const ASKING = { timeoutMs: 30_000 };
/** For clocks that differ, and for the moment between a write and its event. */
export const MARGIN_MS = 60_000;
/** Within the shortest retention, whatever it was set to before. */
const SURELY_KEPT_MS = 7 * 86_400_000;
const NAMED = 5;

export const someOf = (names: string[]): string =>
  names.slice(0, NAMED).join(", ") + (names.length > NAMED ? ` and ${names.length - NAMED} more` : "");

/** Counts the proposals that were decided since the oldest that NATS holds. */
export function readControls({ bus }: Dependencies, proposals?: Mark): Promise<RecordedControls> {
  const oldest = proposals?.keys ? proposals.first.time + MARGIN_MS : Date.now();
  return bus.call(recordedControlsCall, { since: isoTime(oldest) }, ASKING);
}

export async function storedIdentity(
  { bus }: Dependencies,
  { kind, name }: RecordedIdentity,
): Promise<Entry<Holder & Partial<Person>>> {
  return kind === "agent" ? (await bus.store(agentsBucket)).entry(name) : (await bus.store(peopleBucket)).entry(name);
}

/** Whether NATS would let in credentials that the record says were revoked or replaced. */
export function holdsWithdrawn(recorded: RecordedIdentity, stored?: Holder): boolean {
  const { kind, name, isRevoked, revokedAt, rotatedAt = "" } = recorded;
  // One that is unknown is refused too, unless the gateway registers it afresh, or an issuer or an enroller does.
  if (!stored)
    return Object.values<string>(LOCAL_NAMES).includes(name)
      ? Boolean(revokedAt ?? rotatedAt)
      : isRevoked && kind === "agent";
  return !stored.revoked && (isRevoked || Boolean(stored.builtIn && revokedAt) || (stored.issuedAt ?? "") < rotatedAt);
}

/** `lost`: NATS has no record of it. `behind`: it has an older one. `unlisted`: it waits, and no list would show it. */
export type Standing = "ended" | "current" | "lost" | "behind" | "unlisted";

export async function standingOf({ bus, proposals }: Dependencies, recorded: RecordedProposal): Promise<Standing> {
  const stored = await (await bus.store(proposalsBucket)).get(recordKey(recorded));
  if (!stored) return "lost";
  if (isFinal(stored.state)) return "ended";
  const { vault } = proposals;
  const outbox = await outboxOf(vault, stored, await recordOf(vault, stored));
  // A step that is too large for its record lies in the vault, which may have been lost too.
  const steps = await Promise.all(outbox.map(({ sent }) => vault.open(sent).catch(unlessPassing)));
  const events = steps.flatMap((step) => step?.events ?? []);
  if (!events.some(({ id }) => id === recorded.event)) return "behind";
  // A request is listed before its events are sent.
  const isRecorded = steps.at(-1)?.events.some(({ id }) => id === recorded.event);
  if (stored.state !== "pending" || !isRecorded) return "current";
  return (await (await bus.store(pendingBucket)).get(recordKey(recorded))) ? "current" : "unlisted";
}

const unlessPassing = (error: unknown): Promise<never> | undefined =>
  isPassing(error) ? Promise.reject(error) : undefined;

/** What the audit record has and NATS lacks. The latest proposals are looked up, and the others counted. */
export async function compareWithRecord(dependencies: Dependencies, mark?: Mark): Promise<string[]> {
  const { bus, stops } = dependencies;
  const controls = await readControls(dependencies, mark);
  const since = isoTime(Date.now() - SURELY_KEPT_MS);
  const { proposals } = await bus.call(recordedProposalsCall, { since }, ASKING);

  const problems = new Set<string>();
  if (controls.isWatched && !(await (await bus.store(comparisonBucket)).get(LAST_COMPARISON))) {
    problems.add("NATS has lost the marks that show what else it has lost.");
  }
  for (const stop of controls.stops) {
    if (!(await stops.isStored(stop))) problems.add(`NATS has lost the ${stop.kind} on ${describeStopTarget(stop)}.`);
  }
  for (const identity of controls.identities) {
    if (!holdsWithdrawn(identity, (await storedIdentity(dependencies, identity)).value)) continue;
    problems.add(
      `NATS has forgotten that ${identity.name} was ${identity.revokedAt ? "revoked" : "given new credentials"}.`,
    );
  }
  const standings = await Promise.all(proposals.map((each) => standingOf(dependencies, each)));
  const damaged = proposals.filter((_, index) => standings[index] !== "ended" && standings[index] !== "current");
  if (damaged.length > 0) problems.add(`NATS has lost track of ${someOf(damaged.map(({ id }) => id).sort())}.`);
  const { state } = await bus.manager.streams.info(streamOf(proposalsBucket));
  const lacking = controls.proposals - (state.num_subjects ?? 0);
  if (lacking > 0) problems.add(`NATS lacks at least ${lacking} of the recorded proposals.`);
  return [...problems];
}
