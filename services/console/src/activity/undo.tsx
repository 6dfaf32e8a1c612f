import { type ReactElement, useState } from "react";
import type { UndoReport } from "#protocol";
import { api } from "../api/http.ts";
import { useRead } from "../api/queries.ts";
import { useHasRole } from "../api/viewer.ts";
import { Dialog } from "../ui/dialog.tsx";
import { plural } from "../ui/text.tsx";

interface UndoProps {
  what: "action" | "session";
  id: string;
  agent?: string;
}

export function UndoButton({ what, id, agent }: UndoProps): ReactElement | null {
  const [undone, setUndone] = useState<number>();
  const isOperator = useHasRole("operator");
  const query = { agent, [what === "action" ? "id" : "session"]: id };
  const isUndoable = useRead<boolean>("/console/undoable", { query, everyMs: 5000, enabled: isOperator }).data;
  const [isOpen, setOpen] = useState(false);
  const act = async (): Promise<void> => {
    const path = `/v1/${what === "action" ? "proposals" : "sessions"}/${encodeURIComponent(id)}/undo`;
    const report = await api<UndoReport>(path, { method: "POST", query: { agent } });
    if (report.undone.length > 0) setUndone(report.undone.length);
    if (report.refused) throw new Error(`${report.refused.id} was not undone. ${report.refused.why}`);
    const [standing] = report.remaining ?? [];
    if (standing) throw new Error(`${standing.id} was not undone. ${standing.why}`);
    if (report.waiting) {
      const state = report.waiting.isUnderWay ? "is under way" : "waits in the inbox";
      throw new Error(`The undo of ${report.waiting.id} ${state}, as ${report.waiting.request}.`);
    }
    const partly = report.undone.find(({ lost }) => lost);
    if (partly) throw new Error(`${partly.id} was undone in part. ${partly.lost}.`);
  };
  return (
    <div className="buttons">
      <span role="status">{undone !== undefined && `Undid ${plural(undone, "action")}.`}</span>
      {isUndoable && (
        <button type="button" onClick={() => setOpen(true)}>
          Undo {what}
        </button>
      )}
      {isOpen && (
        <Dialog title={`Undo this ${what}?`} verb="Undo now" act={act} onClose={() => setOpen(false)}>
          <p>
            Files, rows, objects and branches that it changed or deleted come back, and those that it created go.
            Nothing that has changed since then is overwritten. For a remote change, this counts as your approval.
          </p>
        </Dialog>
      )}
    </div>
  );
}
