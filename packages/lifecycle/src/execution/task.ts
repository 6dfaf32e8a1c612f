import { isoTime } from "#protocol";
import { halt } from "../block.ts";
import type { Command } from "../command.ts";
import { amend, type Draft, emit, moveTo } from "../draft.ts";
import { ELEVATION_ENDED, hasLostElevation } from "../elevation/in-force.ts";
import type { InputOf, PermitRef } from "../input.ts";
import { type ExecutionRecord, type ProposalRecord, refOf } from "../record.ts";
import { stopHalt, stopOn } from "../stops.ts";

const PERMIT_LIFETIME_MS = 15 * 60_000;

type Assigned = ProposalRecord & { execution: ExecutionRecord };

/** Whether its task may be done now, and nobody has begun it. Only a rehearsal needs no allow or approval. */
export function awaitsExecutor(record: ProposalRecord): record is Assigned {
  const { state, execution } = record;
  if (!execution || execution.run) return false;
  return execution.task === "rehearse" ? state === "running" : state === "allowed" || state === "approved";
}

export function isCurrent(record: ProposalRecord, { digest, serial }: PermitRef): record is Assigned {
  return awaitsExecutor(record) && record.digest === digest && record.execution.serial === serial;
}

export function permit(record: Assigned, now: number): Command {
  const { pool, task, serial, changeDigest } = record.execution;
  const expiresAt = isoTime(now + PERMIT_LIFETIME_MS);
  const terms = { task, digest: record.digest, serial, changeDigest, expiresAt };
  return { send: "permit", pool, permit: { ...refOf(record), ...terms } };
}

export function discardHeld(execution: ExecutionRecord | undefined): Command[] {
  return execution?.changeSet ? [{ send: "discard", changeSet: execution.changeSet, pool: execution.pool }] : [];
}

/** Each permit is claimed once, by one run. That single write is what makes execution at most once. */
export function claim(draft: Draft, { permit: held, run }: InputOf<"claim">): Draft | undefined {
  const { world, record } = draft;
  if (!isCurrent(record, held)) return undefined;
  const stops = world.stops.filter(({ kind }) => kind === "stop");
  const stop = stopOn(world, stops, record.session);
  if (stop) return halt(draft, stopHalt(stop));
  if (record.execution.task !== "apply" && hasLostElevation(draft)) return halt(draft, ELEVATION_ENDED);
  const { task, startedAt = isoTime(world.now) } = record.execution;
  const running = task === "rehearse" ? draft : moveTo(draft, "running", "It is running. Wait for its result.");
  const claimed = amend(running, { execution: { ...record.execution, run, startedAt } });
  return task === "apply" ? claimed : emit(claimed, { type: "started", data: { run } });
}
