import { readdirSync, readFileSync } from "node:fs";
import type { Fleet } from "./fleet.ts";
import type { Job } from "./workload.ts";

/** How each kind of job may end. A run that an executor's fault cut short may fail, or end as unknown. */
const ENDINGS = {
  own: ["succeeded"],
  executed: ["succeeded", "failed", "unknown"],
  approved: ["succeeded", "failed", "unknown"],
  blocked: ["blocked"],
  rejected: ["rejected"],
};
const ONCE_AT_MOST = ["proposed", "requested", "approved", "finished", "reported", "ended"];

interface Evidence {
  runs: number;
  events: { id: string; type: string; state: string }[];
}

function violationsOf({ kind, told }: Job, { runs, events }: Evidence) {
  const final = told.at(-1);
  const count = (type: string) => events.filter((event) => event.type === type).length;
  const checks = {
    [`ended as ${final}`]: !ENDINGS[kind].includes(final),
    "ran twice": runs > 1,
    "ran without leave": runs > 0 && !(kind === "executed" || (kind === "approved" && count("approved") > 0)),
    "was said to have run, and did not": kind !== "own" && final === "succeeded" && runs === 0,
    "was said to have failed, and ran": final === "failed" && runs > 0,
    "is missing from the record": ["proposed", "decided", "ended"].some((type) => count(type) === 0),
    "is recorded twice":
      ONCE_AT_MOST.some((type) => count(type) > 1) || new Set(events.map(({ id }) => id)).size < events.length,
    "ended otherwise in the record": events.some(({ type, state }) => type === "ended" && state !== final),
  };
  return Object.keys(checks).filter((name) => checks[name]);
}

/** Compares what agents were told, what is on disk and what ClickHouse holds. Returns each broken invariant. */
export async function check(fleet: Fleet, jobs: Job[]) {
  const evidence = new Map<string, Evidence>(jobs.map(({ id }) => [id, { runs: 0, events: [] }]));
  for (const id of readdirSync(fleet.stack.path("ran")).filter((name) => evidence.has(name))) {
    evidence.get(id).runs = readFileSync(fleet.stack.path(`ran/${id}`), "utf8").split("\n").length - 1;
  }
  const { body: chain } = await fleet.http("operator", "POST", "/v1/audit/verify", {});
  const query = "SELECT id, proposal_id, type, JSONExtractString(data, 'state') AS state FROM holdpoint.events";
  for (const line of fleet.clickhouse.engine.query(query, "JSONEachRow").trim().split("\n")) {
    const event = JSON.parse(line);
    evidence.get(event.proposal_id)?.events.push(event);
  }
  const violations = jobs.flatMap((job) =>
    violationsOf(job, evidence.get(job.id)).map((what) => `${job.id} (${job.kind}) ${what}`),
  );
  return chain.ok ? violations : [...violations, `the chain is broken: ${chain.fault}`];
}
