import type { Evidence, Traces } from "./evidence.ts";
import type { Fault } from "./faults.ts";
import { type Job, KINDS, PASSING, SECRET } from "./workload.ts";

const ONCE_AT_MOST = [
  "proposed",
  "requested",
  "approved",
  "started",
  "rehearsed",
  "finished",
  "reported",
  "ended",
  "undone",
];
/** For a preview, and again for its run. */
const TWICE = ["started", "rehearsed"];
/** A run that one fault cuts short is given up some seconds later, and the next wave may have begun by then. */
const AFTERMATH_MS = 15_000;

/**
 * Only an executor that dies, has no room, or that nobody can reach, may lose a run, a preview or an undo. A request in
 * mid-run is also refused when it gets no decision in time.
 */
function mayBeLost({ kind, sentAt }: Job, endedAt: number, faults: Fault[]) {
  const needed = ["executor", "nats", ...(KINDS[kind].midVote ? ["classifier", "policy"] : [])];
  const silences = (fault: Fault) =>
    needed.includes(fault.kind) && fault.from <= endedAt && sentAt <= fault.until + AFTERMATH_MS;
  return KINDS[kind].execute && kind !== "blocked" && faults.some(silences);
}

function violationsOf(job: Job, { runs, applies, posts, events, notices }: Traces, faults: Fault[]) {
  const { execute, verdict, vote, ending, undo, remote, midVote } = KINDS[job.kind];
  const { told, votedAt = Number.POSITIVE_INFINITY } = job;
  const final = told.at(-1)?.state;
  const all = (type: string) => events.filter((event) => event.type === type).map(({ data }) => data);
  const approved = all("approved").length > 0 && all("voted").some((data) => data.counted && data.choice === "approve");
  const hasLeave = verdict === "allow" || (vote === "approve" && approved);
  const mayGoAhead = (at: number) => verdict === "allow" || (vote === "approve" && at >= votedAt);
  const endedAt = told.find(({ state }) => !PASSING.includes(state))?.at;
  const isLost = (final === "unknown" || final === "failed") && mayBeLost(job, endedAt, faults);
  // On a machine this busy, a look at the workspace can run out of time. That fails closed.
  const wasNotRead =
    final === "blocked" && all("decided").some(({ reasons }) => /looking took/.test(reasons[0].message));
  const isUndone = all("undone").length > 0;
  // An order whose answer was lost is given again, and finds nothing left to undo.
  const wasToldUndone = /^undone$|nothing to undo/.test(job.undo?.text);
  const applied = execute && final === "succeeded";
  const expected = ["proposed", "decided", "ended"];
  if (final === "succeeded") expected.push(...(execute ? ["started", "rehearsed", "finished"] : ["reported"]));
  if (wasToldUndone) expected.push("undone");
  if (vote && final === ending) expected.push("requested", "voted", ...(vote === "approve" ? ["approved"] : []));

  const checks = {
    "was let through": told.some(
      ({ state, at }) => ["allowed", "approved", "succeeded"].includes(state) && !mayGoAhead(at),
    ),
    "was refused": job.errors.length > 0,
    "got another's answer": told.some(({ id, agent }) => id !== job.id || agent !== job.agent),
    "got another verdict than is recorded": all("decided").some((data) => data.verdict !== told[0]?.verdict),
    "ended wrongly": final !== ending && !isLost && !wasNotRead,
    "ended twice": new Set(told.map(({ state }) => state).filter((state) => !PASSING.includes(state))).size > 1,
    "ran twice": runs > 1,
    "was applied twice": applies > 1,
    "ran without leave": runs > 0 && (!execute || verdict === "block" || all("started").length === 0),
    "was applied without leave": applies > 0 && !(execute && hasLeave),
    "was applied with other changes than were measured":
      applied &&
      !remote &&
      all("finished").some(({ changeDigest }) => changeDigest !== all("rehearsed")[0]?.changeDigest),
    "was put to people without its preview":
      remote === "database" && applied && all("rehearsed").length < 2 && !mayBeLost(job, endedAt, faults),
    "was sent twice": posts.length > 1,
    "was sent without leave": posts.some((at) => midVote !== "approve" || at < votedAt),
    "was said to be sent, and was not": applied && remote === "api" && posts.length === 0,
    "was said to be undone, and stands": (wasToldUndone || isUndone) && applies !== 0,
    "could not be undone": undo && applied && !wasToldUndone && !mayBeLost(job, job.undo?.at, faults),
    "was said to have run, and did not":
      applied && ((runs === 0 && remote !== "database") || (applies === 0 && !job.undo)),
    "was said to have failed, and was applied": final === "failed" && applies > 0,
    "is unknown, and nobody was told": final === "unknown" && !notices.includes("unknown_outcome"),
    "was put to nobody": all("requested").length > 0 && !notices.includes("request.opened"),
    "is missing from the record": expected.some((type) => all(type).length === 0),
    "is recorded twice":
      ONCE_AT_MOST.some((type) => all(type).length > (remote === "database" && TWICE.includes(type) ? 2 : 1)) ||
      new Set(events.map(({ id }) => id)).size < events.length,
    "ended otherwise in the record": all("ended").some(({ state }) => state !== final),
  };
  return Object.keys(checks).filter((name) => checks[name]);
}

/** Compares what agents were told, what is on disk and what ClickHouse holds. Returns each broken invariant. */
export function check(jobs: Job[], faults: Fault[], { tracesOf, chain, stops, texts, mishaps }: Evidence) {
  return [
    ...jobs.flatMap((job) => violationsOf(job, tracesOf(job.id), faults).map((what) => `${job.id} ${what}`)),
    ...Object.keys(texts).flatMap((place) =>
      texts[place].some((text) => text.includes(SECRET)) ? `a secret is in ${place}` : [],
    ),
    ...(chain.ok ? [] : [`the chain is broken: ${chain.fault}`]),
    ...stops.map(({ by }) => `a stop was ordered: ${by}`),
    ...mishaps,
  ];
}
