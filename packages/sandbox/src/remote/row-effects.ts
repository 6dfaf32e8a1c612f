import { type Effect, highestRisk } from "#protocol";
import type { TableChange } from "./row-counts.ts";

/** The server's answer to a statement, such as `DELETE 5`. */
export interface CommandTag {
  command: string;
  count: number;
}

/** The rows of a foreign table show only in the command's tag. */
function unlisted(tables: TableChange[], { command, count }: CommandTag): TableChange {
  const sum = (key: "written" | "deleted"): number => tables.reduce((rows, table) => rows + table[key], 0);
  const writes = /^(INSERT|UPDATE|MERGE)$/.test(command);
  return {
    names: [],
    written: writes ? count - sum("written") - (command === "MERGE" ? sum("deleted") : 0) : 0,
    deleted: command === "DELETE" ? count - sum("deleted") : 0,
  };
}

/**
 * One effect for each table and kind. One that was predicted keeps its wording, so that the same rules and grants fit
 * it. Any other, such as a cascade, lands in the same place and is as risky as the statement.
 */
export function rowEffects(tables: TableChange[], tag: CommandTag, predicted: readonly Effect[]): Effect[] {
  const risk = highestRisk(predicted);
  const statement = predicted.find(({ kind }) => kind.startsWith("database.") && kind !== "database.read");
  const effects = new Map<string, Effect>();
  for (const { names, written, deleted } of [...tables, unlisted(tables, tag)]) {
    for (const [kind, verb, rows] of [
      ["database.delete", "deletes", deleted],
      ["database.write", "writes", written],
    ] as const) {
      if (rows <= 0) continue;
      const foreseen = predicted.find((each) => each.kind === kind && (!names[0] || names.includes(each.target)));
      const target = foreseen?.target ?? names[0] ?? "unknown";
      const why = `${verb} rows of ${target}`;
      const effect: Effect = foreseen ?? { ...statement, kind, target, scope: "remote", network: true, risk, why };
      const key = `${kind} ${target}`;
      effects.set(key, { ...effect, count: rows + (effects.get(key)?.count ?? 0) });
    }
  }
  return [...effects.values()];
}
