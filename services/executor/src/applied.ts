// The list of actions that have changed something, from which undo works.
import { type Applied, appliedKey } from "#bus";
import type { ProposalRecord } from "#lifecycle";
import type { Dependencies } from "./dependencies.ts";
import { persist } from "./persist.ts";

type Listed = Pick<ProposalRecord, "agent" | "id" | "session">;

/** An action is listed before it changes anything, so that what a crash cuts short is on the list too. */
export async function amendApplied(
  { bus, applied, pool }: Dependencies,
  { agent, id, session }: Listed,
  fields: Partial<Applied>,
): Promise<Applied | undefined> {
  const key = appliedKey({ agent, id, session: session ?? "" });
  return persist(bus, async () => {
    const before = await applied.get(key);
    await applied.put(key, { agent, id, session, pool, impact: "", appliedAt: Date.now(), ...before, ...fields });
    return before;
  });
}

/** Puts back what `amendApplied` returned, or takes the action off the list. */
export async function resetApplied({ bus, applied }: Dependencies, listed: Listed, entry?: Applied): Promise<void> {
  const key = appliedKey({ ...listed, session: listed.session ?? "" });
  await persist(bus, async () => void (await (entry ? applied.put(key, entry) : applied.delete(key))));
}
