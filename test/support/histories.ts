import { writeFileSync } from "node:fs";
import { historyToJSON } from "@temporalio/common/proto-utils";
import { withTemporal } from "./approvers.ts";
import type { Stack } from "./stack.ts";

/** With SAVE_HISTORIES=LABEL, adds this workflow's history to those that every later version must replay. */
export async function saveHistory(stack: Stack, name: string, request: string) {
  const label = process.env.SAVE_HISTORIES;
  if (!label) return;
  const history = await withTemporal(stack, async ({ workflow }) => {
    const handle = workflow.getHandle(`approval/${request}`);
    if (name !== "waiting") await handle.result();
    return handle.fetchHistory();
  });
  // Who ran it, and where, is no part of what is replayed.
  const anonymous = (key: string, value) => {
    if (key === "identity") return undefined;
    return value?.kind === "TASK_QUEUE_KIND_STICKY" ? { ...value, name: "sticky" } : value;
  };
  const text = JSON.stringify(JSON.parse(historyToJSON(history)), anonymous);
  writeFileSync(`workflows/histories/${label}-${name}.json`, `${text}\n`);
}
