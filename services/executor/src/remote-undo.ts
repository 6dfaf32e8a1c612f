// The undo of a remote change, which is an action of its own.
import { type Applied, classifiedQueue } from "#bus";
import { redact } from "#effects";
import { eventSubject, type ProposalDetail, type ProposalRecord, type Undoing } from "#lifecycle";
import { actionDigest, HoldpointError, isFinal, newEvent } from "#protocol";
import type { Ran } from "#sandbox";
import { NothingToUndo, SYSTEMS, type System, savedForUndo, type UndoData } from "#sandbox/preview";
import { findApplied, resetApplied, takeSaved } from "./applied.ts";
import type { Dependencies } from "./dependencies.ts";
import type { Work } from "./job.ts";
import { persist } from "./persist.ts";
import { inTask, type Previewed } from "./previews.ts";

const MOST_ATTEMPTS = 20;

export function savedUndo({ sandbox }: Dependencies, name: string): UndoData<unknown> & { system: System } {
  const saved = savedForUndo<UndoData<unknown> & { system: string }>(sandbox.changes.store, name);
  const system = SYSTEMS.find((each) => each.name === saved?.system);
  if (saved && system) return { ...saved, system };
  throw new HoldpointError(
    "not_found",
    "The executor's undo data for it has expired. The policy's execution.undo sets the limits.",
  );
}

/** Returns the id of the undo: one that is under way, or else a new one. */
export async function proposeUndo(
  dependencies: Dependencies,
  original: ProposalRecord,
  entry: Applied & { saved: string },
  by: string,
): Promise<string> {
  const { bus, proposals, policy } = dependencies;
  const { agent } = original;
  const { effects, lost } = savedUndo(dependencies, entry.saved);
  for (let attempt = 1; attempt <= MOST_ATTEMPTS; attempt++) {
    const id = `undo-${entry.saved.slice(0, 13)}${attempt > 1 ? `-${attempt}` : ""}`;
    const earlier = await proposals.find({ agent, id });
    if (earlier?.undoes === original.id && !isFinal(earlier.state)) return id;
    // It has succeeded since the entry was read.
    if (earlier?.state === "succeeded" && (await findApplied(dependencies, entry))?.saved !== entry.saved) return id;
    if (earlier) continue;
    const { context, secrets, proposal } = await proposals.vault.open(original.detail);
    const action = { kind: "intent", text: `Undo ${original.id}: ${original.summary}` } as const;
    const reason = `Ordered by ${by}.${lost ? ` ${lost}.` : ""}`;
    const detail: ProposalDetail = {
      proposal: { action, reason, execute: true, approval_required: true, on_behalf_of: proposal.on_behalf_of },
      ...{ context, secrets, effects },
      undoes: { id: original.id, saved: entry.saved, by },
    };
    const classified = {
      agent,
      id,
      digest: actionDigest({ agent, action, context, execute: true }),
      policyHash: policy.current.hash,
      detail: await proposals.vault.seal(detail),
    };
    // A message that got no answer may still be handled, so giving up would record a refusal that is not true.
    await persist(bus, () => bus.ask(classifiedQueue, { ...classified, receivedAt: Date.now() }));
    return id;
  }
  throw new HoldpointError("conflict", `Its undo has been tried ${MOST_ATTEMPTS} times, and is not tried again.`);
}

/** Whether the undo that took an action's data ended without saying what became of the change. */
export async function wasCutShort(dependencies: Dependencies, entry: Applied, undo: string): Promise<boolean> {
  const record = await dependencies.proposals.find({ agent: entry.agent, id: undo });
  if (record && !isFinal(record.state)) return false;
  // It may have ended well since the entry was read.
  return (await findApplied(dependencies, entry))?.takenBy?.request === undo;
}

export async function performUndo(
  dependencies: Dependencies,
  work: Work,
  { id, saved, by }: Undoing,
): Promise<Ran | Previewed> {
  const { bus, proposals } = dependencies;
  const { system, data, lost } = savedUndo(dependencies, saved);
  const original = await persist(bus, () => proposals.get({ agent: work.permit.agent, id }));
  let listed: Applied | undefined;
  // Taken off first, so that an undo whose end is not known is never made twice.
  const take = async (): Promise<void> => {
    listed = await takeSaved(dependencies, original, saved, { request: work.permit.id, lost: lost && redact(lost) });
    if (!listed) throw new HoldpointError("conflict", `${id} has been undone already.`);
  };
  const settle = async (isBack: boolean): Promise<void> => {
    const files = listed?.changeSet ? { ...listed, saved: undefined, isRemoteUndone: true } : undefined;
    if (listed) await resetApplied(dependencies, original, isBack ? files : listed);
  };
  const outcome = await inTask(dependencies, work, system, take, async (task) => system.undo?.(task, data)).catch(
    async (error: unknown) => {
      if (error instanceof NothingToUndo) await take();
      if (error instanceof HoldpointError) await settle(error instanceof NothingToUndo);
      throw error;
    },
  );
  const isBack = "result" in outcome && outcome.result.exitCode === 0;
  await settle(isBack);
  if (listed && isBack) {
    const event = newEvent(
      { type: "undone", data: { by, impact: listed.impact, lost: lost && redact(lost) } },
      eventSubject(original),
    );
    await persist(bus, () => bus.record(event));
  }
  return outcome;
}
