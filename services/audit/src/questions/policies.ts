import { structuredPatch } from "diff";
import type { AuditParams, AuditReply } from "#protocol";
import type { Database } from "../clickhouse/database.ts";
import { newestOfType, pageOf } from "./conditions.ts";

/** Beyond this, the text itself says more, and comparing takes long. */
const MOST_CHANGED_LINES = 300;

function diffOf(before: unknown, after: unknown): string | undefined {
  if (typeof before !== "string" || typeof after !== "string") return undefined;
  const patch = structuredPatch("", "", before, after, "", "", { maxEditLength: MOST_CHANGED_LINES });
  return (
    patch?.hunks.map(({ newStart, lines }) => [`@@ line ${newStart}`, ...lines].join("\n")).join("\n") || undefined
  );
}

export async function policies(database: Database, given: AuditParams<"policies">): Promise<AuditReply<"policies">> {
  const found = await newestOfType(database, "policy_changed", given);
  const { rows, next } = pageOf(found, given.limit);
  return {
    changes: rows.map((row, index) => ({ ...row, diff: diffOf(found[index + 1]?.data.text, row.data.text) })),
    next,
  };
}
