import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Fleet } from "./fleet.ts";

/** The whole record can be longer than a string may be. */
const PAGES = 4;

/** What the world holds about one proposal, apart from what its agent was told. */
export interface Traces {
  runs: number;
  /** How often its change stands, in the workspace or the database. */
  applies: number;
  /** When the API got its request. */
  posts: number[];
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
    if (!traces.has(id)) traces.set(id, { runs: 0, applies: 0, posts: [], events: [], notices: [] });
    return traces.get(id);
  };
  const countLines = (folder: string, field: "runs" | "applies") => {
    for (const id of readdirSync(folder).filter((name) => name.startsWith("job"))) {
      tracesOf(id)[field] += readFileSync(join(folder, id), "utf8").split("\n").length - 1;
    }
  };
  for (const folder of sandboxFolders(fleet)) countLines(folder, "runs");
  countLines(fleet.stack.path("ran"), "applies");

  for (const { id, n } of (await fleet.remotes?.query("SELECT id, n FROM counters")) ?? []) tracesOf(id).applies += n;
  for (const { id, at } of fleet.remotes?.posts ?? []) tracesOf(id).posts.push(at);

  const chain = await fleet.http("operator", "POST", "/v1/audit/verify", {}, 300_000);
  const pages = [];
  for (let page = 0; page < PAGES; page++) {
    pages.push(
      await fleet.sql(
        `SELECT id, proposal_id, type, data FROM holdpoint.chain WHERE seq % ${PAGES} = ${page} ORDER BY seq`,
      ),
    );
    for (const line of pages[page].split("\n").filter(Boolean)) {
      const { id, proposal_id, type, data } = JSON.parse(line);
      tracesOf(proposal_id).events.push({ id, type, data: JSON.parse(data) });
    }
  }
  for (const { type, data } of fleet.pager.notices) {
    tracesOf(data.id ?? data.proposalId).notices.push(type === "alert" ? data.kind : type);
  }
  const texts = {
    "the record": pages,
    "a notice": [JSON.stringify(fleet.pager.notices)],
    "a log": fleet.members.map(({ plan }) => readFileSync(plan.logFile, "utf8")),
  };
  const stops = await fleet.http("operator", "GET", "/v1/stops");
  return { tracesOf, chain, stops, texts, mishaps: fleet.members.flatMap(({ mishaps }) => mishaps) };
}
export type Evidence = Awaited<ReturnType<typeof gatherEvidence>>;
