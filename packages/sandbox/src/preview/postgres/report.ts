import type { Effect } from "#protocol";
import { countOf } from "../../measure/report.ts";
import { measuredEffect, sentenceOf } from "../report.ts";
import type { Found } from "../system.ts";
import type { Masks } from "./masking.ts";
import type { Inspected } from "./migration.ts";
import { itemOf, type TableChange } from "./rows.ts";
import { type Counts, nameOf, type Table } from "./tables.ts";

const MOST_NAMED = 3;

type Counted = Pick<TableChange, "table" | "counts">;

export const sumOf = (changes: Counted[], ...kinds: (keyof Counts)[]): number =>
  changes.reduce((sum, { counts }) => kinds.reduce((more, kind) => more + counts[kind], sum), 0);

/** Why a table's rows cannot be put back, if they cannot. */
export function barToUndo({ table, counts, read }: TableChange): string | undefined {
  const { may, triggers, isReadable } = table;
  if (!read) return isReadable ? "only counted" : "only counted, since this user cannot read all its rows";
  if (triggers.length > 0 && !may.alter) return "only its owner can restore rows without firing its triggers";
  const isKeyed = table.key.length > 0;
  const needs = [
    counts.deleted > 0 && may.insert,
    counts.inserted > 0 && may.delete,
    counts.updated > 0 && (isKeyed ? may.update : may.insert && may.delete),
  ];
  const wanted = [counts.deleted, counts.inserted, counts.updated];
  return wanted.some((count, at) => count > 0 && !needs[at]) ? "this user may not write its rows back" : undefined;
}

/**
 * One effect for each table and kind. One that was predicted keeps its wording, so that the same rules and grants fit
 * it. Any other, such as a cascade, lands in the same place.
 */
export function rowEffects(changes: Counted[], predicted: Effect[]): Effect[] {
  const effects = new Map<string, Effect>();
  for (const change of changes) {
    for (const [kind, verb, rows] of [
      ["database.delete", "deletes", sumOf([change], "deleted")],
      ["database.write", "writes", sumOf([change], "inserted", "updated")],
    ] as const) {
      if (rows === 0) continue;
      const foreseen = predicted.find((each) => each.kind === kind && change.table.names.includes(each.target));
      const target = foreseen?.target ?? nameOf(change.table);
      const key = `${kind} ${target}`;
      const effect = foreseen ?? measuredEffect(predicted, { kind, target, why: `${verb} rows of ${target}` });
      effects.set(key, { ...effect, count: rows + (effects.get(key)?.count ?? 0) });
    }
  }
  return [...effects.values()];
}

/** Such as "deletes 37 rows in orders, 113 rows in lines". */
function clauseOf(verb: string, changes: Counted[], kind: keyof Counts): string | false {
  const byName = new Map<string, number>();
  for (const { table, counts } of changes.filter((change) => change.counts[kind] > 0))
    byName.set(nameOf(table), (byName.get(nameOf(table)) ?? 0) + counts[kind]);
  if (byName.size > MOST_NAMED) return `${verb} ${countOf(sumOf(changes, kind), "row")} in ${byName.size} tables`;
  return (
    byName.size > 0 && `${verb} ${[...byName].map(([name, rows]) => `${countOf(rows, "row")} in ${name}`).join(", ")}`
  );
}

export interface Measured {
  database: string;
  changes: TableChange[];
  /** What the statements that were not tried would do. */
  inspected?: Inspected;
  /** How many of those change the schema, and how many may change rows. */
  untried?: Record<"defining" | "writing", number>;
}

export const asDeletion = ({ table, rows }: { table: Table; rows: number }): Counted => ({
  table,
  counts: { inserted: 0, updated: 0, deleted: rows },
});

export function foundIn(
  { database, changes, inspected, untried }: Measured,
  predicted: Effect[],
  masks: Masks,
): Omit<Found, "identity" | "undo"> {
  const { items = [], losses = [], dropped = [] } = inspected ?? {};
  const { defining = 0, writing = 0 } = untried ?? {};
  const clauses = [
    ...(losses.length > MOST_NAMED ? [`drops ${losses.length} tables or columns with their data`] : losses),
    clauseOf("deletes", changes, "deleted"),
    clauseOf("changes", changes, "updated"),
    clauseOf("adds", changes, "inserted"),
    losses.length === 0 && defining > 0 && "changes the schema",
    writing > 0 && `runs ${countOf(writing, "statement")} that could not be tried`,
  ];
  const all = [...items, ...changes.map((change) => itemOf(change, masks, barToUndo(change)))];
  const counted = [...changes, ...dropped.map(asDeletion)];
  const rank = ({ change, unrestorable }: (typeof all)[number]): number =>
    Number(change !== "deleted") * 2 + Number(!unrestorable);
  return {
    consequence: `${sentenceOf(clauses, "Changes no row")}, in the database ${database}`,
    items: all.sort((first, second) => rank(first) - rank(second)),
    counts: {
      created: sumOf(counted, "inserted"),
      changed: sumOf(counted, "updated"),
      deleted: sumOf(counted, "deleted"),
    },
    effects: rowEffects(counted, predicted),
  };
}
