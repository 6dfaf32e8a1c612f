// Reads a transaction's changes to one table into counts, samples, sums and undo data.
import { HIDDEN } from "#effects";
import { type ChangedItem, clip } from "#protocol";
import { countOf } from "../../measure/report.ts";
import type { Blob, BlobWriter } from "../saves.ts";
import type { Row } from "./connection.ts";
import type { Masks } from "./masking.ts";
import { type Counts, nameOf, type Table } from "./tables.ts";
import { type RowChange, RowSum } from "./transaction.ts";

const SAMPLES = 5;
const LONGEST_VALUE = 200;

export interface TableChange {
  table: Table;
  counts: Counts;
  /** Absent where its rows were only counted. */
  read?: {
    samples: RowChange[];
    /** The rows that are gone and that are new, leaving out those that were written back as they were. */
    removed: string;
    added: string;
    /** Which rows change, and to what, as far as that can be known beforehand. */
    identity: string;
    saved?: Blob;
  };
}

/** Takes the rows of all the tables, until they are too many to keep. */
export interface Keeping {
  room: number;
  newBlob?(): BlobWriter;
}

export async function readChanges(
  table: Table,
  server: Counts,
  changes: AsyncIterable<RowChange[]>,
  { compared = [], keeping = { room: 0 } }: { compared?: number[]; keeping?: Keeping } = {},
): Promise<TableChange> {
  const [removed, added, identity] = [new RowSum(), new RowSum(), new RowSum()];
  const seen = { gone: 0, fresh: 0, paired: 0 };
  const samples: RowChange[] = [];
  const writer = keeping.newBlob?.();
  for await (const batch of changes) {
    let lines = "";
    for (const change of batch) {
      const { before, after } = change;
      if (seen[before ? (after ? "paired" : "gone") : "fresh"]++ < SAMPLES) samples.push(change);
      if (after) identity.add([table.key.length > 0 ? before : null, compared.map((position) => after[position])]);
      const [old, fresh] = [before && JSON.stringify(before), after && JSON.stringify(after)];
      if (old === fresh) continue;
      if (old) removed.add(old);
      if (fresh) added.add(fresh);
      lines += `${old ? `[false,${old}]\n` : ""}${fresh ? `[true,${fresh}]\n` : ""}`;
    }
    keeping.room -= lines.length;
    if (keeping.room >= 0) writer?.push(Buffer.from(lines));
  }
  // A row whose key changes, or that has none, is found as one that went and one that came.
  const moved = Math.min(seen.fresh, Math.max(seen.gone - server.deleted, 0));
  const counts = { updated: seen.paired + moved, deleted: seen.gone - moved, inserted: seen.fresh - moved };
  return {
    table,
    counts,
    read: {
      samples,
      removed: `${removed}`,
      added: `${added}`,
      identity: `${removed} ${identity}`,
      saved: writer?.end(),
    },
  };
}

export function inWords({ inserted, updated, deleted }: Counts): string {
  const parts = Object.entries({ deleted, changed: updated, added: inserted }).filter(([, count]) => count > 0);
  return parts.map(([verb, count]) => `${countOf(count, "row")} ${verb}`).join(", ");
}

function sampleOf({ table, counts, read }: TableChange, masks: Masks): string {
  const { samples = [] } = read ?? {};
  const line = (sign: string, row: Row, isShown: (position: number) => boolean): string => {
    const fields = table.columns.flatMap((column, position) => {
      const value = row[position] ?? null;
      const shown = value === null ? null : masks.inPreview(table, column, value);
      return isShown(position)
        ? `${column.name}: ${shown === undefined ? HIDDEN : JSON.stringify(shown && clip(shown, LONGEST_VALUE))}`
        : [];
    });
    return `${sign}${fields.join(", ")}\n`;
  };
  const isKey = (position: number): boolean => table.key.includes(table.columns[position]?.name ?? "");
  const lines = samples.map(({ before, after }) => {
    const isShown = (position: number): boolean =>
      !before || !after || table.key.length === 0 || isKey(position) || before[position] !== after[position];
    return (before ? line("-", before, isShown) : "") + (after ? line("+", after, isShown) : "");
  });
  const more = counts.inserted + counts.updated + counts.deleted - samples.length;
  return lines.join("") + (more > 0 ? `@@ and ${countOf(more, "more row")}\n` : "");
}

/** `bar` says why its rows cannot be restored, if they cannot. */
export function itemOf(change: TableChange, masks: Masks, bar?: string): ChangedItem {
  const { table, counts, read } = change;
  const own = table.names.at(-2)?.includes(".") === false ? table.names.at(-2) : table.names.at(-1);
  const partition = own !== nameOf(table) && table.names.length > 2 ? ` (${own})` : "";
  return {
    path: nameOf(table) + partition,
    type: "rows",
    change: (counts.deleted > 0 && "deleted") || (counts.updated > 0 ? "changed" : "created"),
    note: [inWords(counts), bar].filter(Boolean).join("; "),
    unrestorable: bar ? true : undefined,
    diff: read && sampleOf(change, masks),
  };
}
