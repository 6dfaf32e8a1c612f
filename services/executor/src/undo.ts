import { type Applied, appliedKey, consume, type UndoOrder, undoQueue, undoStatement } from "#bus";
import { redact } from "#effects";
import { type EventBody, HoldpointError, messageOf, newEvent, type UndoReport } from "#protocol";
import type { Dependencies } from "./dependencies.ts";
import { persist } from "./persist.ts";

export function serveUndo(dependencies: Dependencies): Promise<void> {
  const { bus, keyring, policy, pool } = dependencies;
  return consume(
    bus,
    undoQueue,
    async (signed) => {
      const order = keyring.verify(undoStatement, signed);
      const wanted = order && (order.by !== undefined || policy.current.settings.execution?.revert_failed_sessions);
      return wanted ? undo(dependencies, order) : { undone: [] };
    },
    { key: pool },
  );
}

/** Newest first, each action whole or not at all. It stops at the first that cannot be taken back. */
async function undo(dependencies: Dependencies, order: UndoOrder): Promise<UndoReport> {
  const { bus, sandbox, applied } = dependencies;
  const by = order.by ?? "execution.revert_failed_sessions";
  const report: UndoReport = { undone: [] };
  for (const { key, entry } of await newestFirst(dependencies, order)) {
    const { agent, id, session, impact } = entry;
    const record = (body: EventBody): Promise<void> => {
      const event = newEvent(body, { agent, proposalId: id, session });
      return persist(bus, () => bus.record(event));
    };
    try {
      await sandbox.changes.undo(entry.changeSet);
    } catch (error) {
      if (!(error instanceof HoldpointError)) bus.log.error({ err: error }, "An undo failed.");
      const why = redact(messageOf(error));
      await record({ type: "undo_refused", data: { by, why } });
      const message = `The failed session ${session} of ${agent} was reverted only as far as ${id}. ${why}`;
      if (!order.by) await record({ type: "alert", data: { kind: "revert_incomplete", message } });
      return { ...report, refused: { id, why } };
    }
    await record({ type: "undone", data: { by, impact } });
    await persist(bus, () => applied.delete(key));
    report.undone.push({ id, impact });
  }
  return report;
}

async function newestFirst(
  { applied, pool }: Dependencies,
  order: UndoOrder,
): Promise<{ key: string; entry: Applied }[]> {
  const keys = await applied.keys(appliedKey(order));
  const entries = await Promise.all(keys.map((key) => applied.get(key)));
  return keys
    .flatMap((key, index) => {
      const entry = entries[index];
      return entry?.pool === pool && (order.id || entry.appliedAt <= order.orderedAt) ? [{ key, entry }] : [];
    })
    .sort((first, second) => second.entry.appliedAt - first.entry.appliedAt);
}
