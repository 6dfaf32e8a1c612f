// The list of actions that have changed something, from which undo works.
import { type Applied, appliedKey, type UndoOrder } from "#bus";
import type { ProposalRecord } from "#lifecycle";
import type { Dependencies } from "./dependencies.ts";
import { persist } from "./persist.ts";

type Listed = Pick<ProposalRecord, "agent" | "id" | "session">;

type Sequenced = Applied & { sequence: number };

const keyOf = ({ agent, id, session = "" }: Listed): string => appliedKey({ agent, id, session });

/** An entry that an earlier version wrote has no sequence, and takes its revision for one. */
async function read(applied: Dependencies["applied"], key: string): Promise<Sequenced | undefined> {
  const { value, revision } = await applied.entry(key);
  return value && { ...value, sequence: Math.min(value.sequence ?? revision, revision) };
}

export function findApplied({ bus, applied }: Dependencies, listed: Listed): Promise<Applied | undefined> {
  return persist(bus, () => read(applied, keyOf(listed)));
}

/** Gives an action's saved data to one undo alone. Returns the entry as it was, unless that data is gone. */
export async function takeSaved(
  { bus, applied }: Dependencies,
  listed: Listed,
  saved: string,
  takenBy: NonNullable<Applied["takenBy"]>,
): Promise<Applied | undefined> {
  const take = (entry?: Applied): Applied | undefined =>
    entry?.saved === saved ? { ...entry, saved: undefined, takenBy } : undefined;
  const entry = await persist(bus, () => applied.update(keyOf(listed), take));
  return entry?.takenBy?.request === takenBy.request ? { ...entry, saved, takenBy: undefined } : undefined;
}

/** An action is listed before it changes anything, so that what a crash cuts short is on the list too. */
export async function amendApplied(
  { bus, applied, pool }: Dependencies,
  { agent, id, session }: Listed,
  fields: Partial<Applied>,
): Promise<Applied | undefined> {
  const key = keyOf({ agent, id, session });
  return persist(bus, async () => {
    const [before, last] = await Promise.all([read(applied, key), applied.lastRevision()]);
    const sequence = before && fields.appliedAt === undefined ? before.sequence : last + 1;
    await applied.put(key, {
      agent,
      id,
      session,
      pool,
      impact: "",
      appliedAt: Date.now(),
      ...before,
      ...fields,
      sequence,
    });
    return before;
  });
}

/** Puts back what `amendApplied` returned, or takes the action off the list. */
export async function resetApplied({ bus, applied }: Dependencies, listed: Listed, entry?: Applied): Promise<void> {
  const key = keyOf(listed);
  await persist(bus, async () => void (await (entry ? applied.put(key, entry) : applied.delete(key))));
}

/** Newest first. */
export async function appliedIn(
  applied: Dependencies["applied"],
  of: Parameters<typeof appliedKey>[0],
): Promise<Sequenced[]> {
  const entries = await Promise.all((await applied.keys(appliedKey(of))).map((key) => read(applied, key)));
  return entries.flatMap((entry) => entry ?? []).sort((first, second) => second.sequence - first.sequence);
}

/** The actions that an order covers. */
export async function newestFirst({ applied, pool }: Dependencies, order: UndoOrder): Promise<Applied[]> {
  const entries = (await appliedIn(applied, order)).filter((entry) => entry.pool === pool);
  const newest = entries.findIndex((entry) => order.id !== undefined || precedes(entry, order));
  return newest < 0 ? [] : entries.slice(newest).filter(({ id }) => !order.passed?.includes(id));
}

function precedes({ sequence, appliedAt }: Sequenced, { through, orderedAt }: UndoOrder): boolean {
  if (through !== undefined) return sequence <= through;
  // The policy service cannot read the list. A time that is still to come was taken before the clock stepped back.
  return appliedAt <= orderedAt || appliedAt > Date.now();
}
