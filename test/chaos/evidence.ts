import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Fleet } from "./fleet.ts";

/** What the world holds about one proposal, apart from what its agent was told. */
export interface Traces {
  runs: number;
  applies: number;
  events: { id: string; type: string; data: Record<string, unknown> }[];
  /** The types of notice that reached people. */
  notices: string[];
}

/** The private /tmp of each agent for which the executor has run something. */
export function sandboxFolders(fleet: Fleet) {
  const scratch = fleet.path("executor", "executor", "default", "scratch");
  return readdirSync(scratch)
    .map((name) => join(scratch, name, "tmp"))
    .filter(existsSync);
}

export async function gatherEvidence(fleet: Fleet) {
  const traces = new Map<string, Traces>();
  const tracesOf = (id: string) => {
    if (!traces.has(id)) traces.set(id, { runs: 0, applies: 0, events: [], notices: [] });
    return traces.get(id);
  };
  const countLines = (folder: string, field: "runs" | "applies") => {
    for (const id of readdirSync(folder).filter((name) => name.startsWith("job"))) {
      tracesOf(id)[field] += readFileSync(join(folder, id), "utf8").split("\n").length - 1;
    }
  };
  for (const folder of sandboxFolders(fleet)) countLines(folder, "runs");
  countLines(fleet.stack.path("ran"), "applies");

  const chain = await fleet.http("operator", "POST", "/v1/audit/verify", {});
  const record = await fleet.sql("SELECT id, proposal_id, type, data FROM holdpoint.chain");
  for (const line of record.trim().split("\n")) {
    const { id, proposal_id, type, data } = JSON.parse(line);
    tracesOf(proposal_id).events.push({ id, type, data: JSON.parse(data) });
  }
  for (const { type, data } of fleet.pager.notices) {
    tracesOf(data.id ?? data.proposalId).notices.push(type === "alert" ? data.kind : type);
  }
  const texts = {
    "the record": record,
    "a notice": JSON.stringify(fleet.pager.notices),
    "a log": fleet.members.map(({ plan }) => readFileSync(plan.logFile, "utf8")).join(),
  };
  return { tracesOf, chain, texts, mishaps: fleet.members.flatMap(({ mishaps }) => mishaps) };
}
export type Evidence = Awaited<ReturnType<typeof gatherEvidence>>;
