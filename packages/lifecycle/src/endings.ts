import { redact } from "#effects";
import type { Result, Stop } from "#protocol";
import { failureFingerprint, failureLimit, onlyReads } from "#rules";
import { amend, type Draft, detailOf, emit, moveTo, order } from "./draft.ts";
import type { InputOf } from "./input.ts";
import { failSession, ticketOf } from "./limits.ts";
import { phaseOf } from "./moves.ts";
import type { Sealed } from "./sealed.ts";
import { BY_POLICY, stopHalt, stopOn } from "./stops.ts";
import { need, open } from "./world.ts";

const LONGEST_RUN_MS = 24 * 3_600_000;

export function cancel(draft: Draft, { hasExpired, by }: InputOf<"cancel">): Draft | undefined {
  // It bears the agent's name, but is not the agent's to withdraw.
  if (draft.record.undoes || (draft.record.elevates && !by && !hasExpired)) return undefined;
  if (by) return draft.record.elevates && moveTo(draft, "cancelled", `Withdrawn by ${by}. Nothing was lifted.`);
  const isRunning = draft.record.state === "running";
  const extent = isRunning ? "It is being stopped, and may have run in part." : "It will not run.";
  return moveTo(
    draft,
    "cancelled",
    `${hasExpired ? "Its agent's credentials expired." : "The agent cancelled it."} ${extent}`,
  );
}

export function stop(draft: Draft, given: Stop): Draft | undefined {
  const { state, session, undoes, createdAt } = draft.record;
  if ((undoes && given.since <= createdAt) || !stopOn(draft.world, [given], session)) return undefined;
  const { message, next } = stopHalt(given);
  const extent = state === "running" ? "This action was ended, and may have run in part." : "This action will not run.";
  return moveTo(draft, "cancelled", `${extent} ${message} ${next}`);
}

export function report(draft: Draft, { result, outputHash, measured }: InputOf<"report">): Draft | undefined {
  if (draft.record.execute) return undefined;
  const { exitCode } = open(draft.world, result);
  const { counts, effects, changes } = measured ?? {};
  const noted = measured ? amend(draft, { reported: { counts, changes } }) : draft;
  return finish(emit(noted, { type: "reported", data: { exitCode, outputHash, counts, effects } }), exitCode, result);
}

/** Ends a proposal that has run, by its exit code. `why` is given where that code is not the command's own. */
export function finish(before: Draft, exitCode: number, result: Sealed<Result>, why?: string): Draft {
  const draft = amend(before, { result });
  const most = failureLimit(draft.world.policy, draft.record.agent);
  // A streak is one of commands, which the requests that they make neither end nor lengthen.
  const limit = most === undefined || draft.record.undoes || detailOf(draft).context.traffic ? undefined : most;
  if (exitCode === 0) {
    const succeeded = moveTo(draft, "succeeded", "It ran and succeeded.");
    return limit === undefined ? succeeded : order(succeeded, { type: "endStreak" });
  }
  const failed = moveTo(
    draft,
    "failed",
    `${why ?? `It failed with exit code ${exitCode}.`} The result has its output.`,
  );
  return limit === undefined ? failed : pauseIfRepeated(failed, result, limit);
}

function pauseIfRepeated(draft: Draft, result: Sealed<Result>, limit: number): Draft {
  const { world, record } = draft;
  const { agent, session = "", digest, summary } = record;
  const { effects, context } = detailOf(draft);
  if (onlyReads(effects)) return draft;
  const fingerprint = failureFingerprint(digest, open(world, result));
  const failure = { fingerprint, ticket: ticketOf(record, "failure"), limit };
  if (need(world, "failureStreak", { session, failure }) < limit) return draft;
  const reason = `${JSON.stringify(summary.slice(0, 200))} failed in the same way ${limit} times in a row.`;
  const workspace = context.workspace && redact(context.workspace);
  const pause = { agent, session, workspace, kind: "pause", by: BY_POLICY, reason } as const;
  const { message, next } = stopHalt(pause);
  return failSession(order(moveTo(draft, "failed", `${message} ${next}`), { type: "stop", stop: pause }));
}

/** Ends a run whose executor has gone silent. */
export function lose(draft: Draft): Draft {
  const { record } = draft;
  if (phaseOf(record) === "rehearsing") {
    return moveTo(draft, "failed", "Its rehearsal never finished. Nothing changed; propose it again.");
  }
  const message = `The executor stopped, or lost its server, while running ${record.id} for ${record.agent}. Check what it changed.`;
  const lost = moveTo(
    draft,
    "unknown",
    "The executor stopped in mid-run, or lost its server. It is not run again; check what it changed.",
  );
  return emit(lost, { type: "alert", data: { kind: "unknown_outcome", message } });
}

export function visit(draft: Draft, periodMs: number): Draft | undefined {
  const { state, execute, changedAt } = draft.record;
  const idleMs = draft.world.now - Date.parse(changedAt);
  if (state === "running") return idleMs >= LONGEST_RUN_MS ? lose(draft) : undefined;
  if (idleMs < periodMs) return undefined;
  return execute
    ? moveTo(draft, "expired", `No executor took it in time. ${whatRan(draft)}`)
    : moveTo(draft, "unknown", "The agent never reported whether it ran.");
}

/** It needs nothing but the record, since anything more may be what fails. */
export function abandon(draft: Draft): Draft {
  const { record } = draft;
  const mayHaveRun = record.execute ? ["running", "applying"].includes(phaseOf(record)) : record.state !== "pending";
  const fault = "Holdpoint failed again and again to handle it, and has told an operator.";
  return mayHaveRun
    ? moveTo(draft, "unknown", `${fault} It may have run; check what it changed.`)
    : moveTo(draft, "failed", `${fault} ${whatRan(draft)}`);
}

function whatRan({ record }: Draft): string {
  return record.execution?.task === "apply"
    ? "Its changes to files were not applied. Whatever it did over the network stays done."
    : "Nothing ran. Propose it again with a new id if needed.";
}
