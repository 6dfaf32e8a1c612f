import { type Applied, consume, type UndoOrder, undoQueue, undoStatement } from "#bus";
import { redact } from "#effects";
import type { ProposalRecord } from "#lifecycle";
import {
  asRun,
  changesElsewhere,
  describeEffect,
  type EventBody,
  HoldpointError,
  isFinal,
  messageOf,
  newEvent,
  type UndoReport,
  withoutCaveat,
} from "#protocol";
import { TERRAFORM } from "#sandbox";
import { newestFirst, resetApplied } from "./applied.ts";
import type { Dependencies } from "./dependencies.ts";
import { persist } from "./persist.ts";
import { proposeUndo, savedUndo, wasCutShort } from "./remote-undo.ts";

const MOST_NAMED = 3;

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

/** What an action has changed elsewhere, for which there is no undo. */
async function standing(
  { proposals }: Dependencies,
  entry: Applied,
  record: ProposalRecord | undefined,
): Promise<{ what: string[]; keepsFiles: boolean }> {
  const effects =
    record && !entry.isRemoteUndone
      ? asRun((await proposals.vault.open(record.detail)).effects, record.ruling).filter(changesElsewhere)
      : [];
  const { counts } = record?.execution ?? {};
  const changedNothing = counts?.system && counts.undoable && counts.names?.length === 0;
  const what = counts?.system ? [withoutCaveat(counts.summary)] : effects.map(describeEffect);
  return {
    what: [...new Set([...(effects.length > 0 && !changedNothing ? what : []), ...(entry.sent ?? [])])].slice(
      0,
      MOST_NAMED,
    ),
    // Its files, and above all its state, describe resources that still exist.
    keepsFiles: effects.some(({ program = "" }) => TERRAFORM.test(program)),
  };
}

function leftAlone(paths: string[]): string | undefined {
  if (paths.length === 0) return undefined;
  const more = paths.length > MOST_NAMED ? ` and ${paths.length - MOST_NAMED} more` : "";
  return redact(
    `A crash cut the undo short, and what was edited since stays: ${paths.slice(0, MOST_NAMED).join(", ")}${more}`,
  );
}

/** Newest first, each action's files whole or not at all. It stops at the first that fails, or whose undo must wait. */
async function undo(dependencies: Dependencies, order: UndoOrder): Promise<UndoReport> {
  const { bus, sandbox, proposals } = dependencies;
  const by = order.by ?? "execution.revert_failed_sessions";
  const report: UndoReport = { undone: [] };
  for (const entry of await newestFirst(dependencies, order)) {
    const { agent, id, session, impact, saved, takenBy, changeSet } = entry;
    const record = (body: EventBody, eventId?: string): Promise<void> => {
      const event = newEvent(body, { agent, proposalId: id, session }, eventId);
      return persist(bus, () => bus.record(event));
    };
    const alert = async (why: string): Promise<void> => {
      const message = `The failed session ${session} of ${agent} was not reverted whole, because of ${id}. ${why}`;
      if (!order.by) await record({ type: "alert", data: { kind: "revert_incomplete", message } });
    };
    let stands: string | undefined;
    let lost: string | undefined;
    let restoresFiles = false;
    try {
      const original = await proposals.find(entry);
      if (!original && !changeSet) {
        await resetApplied(dependencies, entry);
        throw new HoldpointError("not_found", "Its record has expired.");
      }
      if (original && !isFinal(original.state) && !changeSet)
        throw new HoldpointError("conflict", "It has not ended yet.");
      if (saved && original) {
        const request = await proposeUndo(dependencies, original, { ...entry, saved }, by);
        await alert(`Its undo waits for approval as ${request}.`);
        return { ...report, waiting: { id, request, lost: savedUndo(dependencies, saved).lost } };
      }
      if (takenBy && !(await wasCutShort(dependencies, entry, takenBy.request))) {
        await alert(`Its undo is under way as ${takenBy.request}.`);
        return { ...report, waiting: { id, ...takenBy, isUnderWay: true } };
      }
      const { what, keepsFiles } = await standing(dependencies, entry, original);
      restoresFiles = changeSet !== undefined && !keepsFiles;
      if (changeSet && restoresFiles) lost = leftAlone(await sandbox.changes.undo(changeSet));
      const how = original?.state === "succeeded" ? "" : "It did not succeed, so it may have done none of this. ";
      const why = takenBy
        ? `Its undo ${takenBy.request} was cut short, so check whether this still stands`
        : "Whatever it did elsewhere stands, since that has no undo";
      if (what.length > 0)
        stands = redact(`${restoresFiles ? "Its files were restored. " : ""}${how}${why}: ${what.join("; ")}.`);
    } catch (error) {
      if (!(error instanceof HoldpointError)) bus.log.error({ err: error }, "An undo failed.");
      const why = redact(messageOf(error));
      await record({ type: "undo_refused", data: { by, why } });
      await alert(why);
      return { ...report, refused: { id, why } };
    }
    if (stands) {
      if (restoresFiles) await record({ type: "undone", data: { by, impact, lost: stands } }, `${changeSet}/undone`);
      await record({ type: "undo_refused", data: { by, why: stands } });
      await alert(stands);
      report.remaining = [...(report.remaining ?? []), { id, why: stands }];
      if (order.id) report.refused = { id, why: stands };
    } else {
      const data = { by, impact, lost };
      if (!entry.isRemoteUndone) await record({ type: "undone", data }, changeSet && `${changeSet}/undone`);
      report.undone.push({ id, impact, ...(lost && { lost }) });
    }
    // It leaves the list last, so that after a crash the order finds it again and the record is completed.
    await resetApplied(dependencies, entry, stands ? { ...entry, changeSet: undefined } : undefined);
  }
  return report;
}
