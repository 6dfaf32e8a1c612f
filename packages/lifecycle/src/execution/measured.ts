import { redactorFor, redactRuling } from "#effects";
import { onceRehearsed, onlyFetched } from "#rules";
import { hold } from "../approval/hold.ts";
import { block, isBlocked } from "../block.ts";
import { amend, type Draft, detailOf, emit, withDetail } from "../draft.ts";
import type { Finished, Held } from "../input.ts";
import { adopt, type Judgement, judge } from "../judge.ts";
import { spend } from "../limits.ts";
import { proceed } from "../proceed.ts";
import type { ExecutionRecord, ProposalDetail } from "../record.ts";
import { open, seal } from "../world.ts";

/** Decides on the files that a run or a rehearsal has changed, and that the executor holds. */
export function decideOnChanges(before: Draft, execution: ExecutionRecord, outcome: Finished & { run: string }): Draft {
  const { world, record } = before;
  const { held, result, run, exitCode, hasSent } = outcome;
  const { effects, ...detail } = detailOf(before);
  const isRehearsal = execution.task === "rehearse";
  const draft = noteMeasurement(
    before,
    {
      ...detail,
      effects: isRehearsal ? onceRehearsed(world.policy, effects) : effects,
      measured: held ? open(world, held.effects) : [],
    },
    {
      ...nextTask(execution),
      task: "apply",
      heldResult: result,
      hasSent,
      impact: impactOf(held, exitCode),
      ...(held && { changeSet: run, changeDigest: held.digest, counts: held.impact, changes: held.changes }),
      ...(held && withRemotePart(before, execution, held)),
    },
  );
  const judgement = judge(draft);
  const { verdict } = judgement.ruling;
  const isApproved = record.approval?.approved;
  if (verdict === "block") return blockMeasured(draft, judgement);
  // A person who approved an action unmeasured is not asked twice.
  if (verdict === "ask" && (isRehearsal || !(isApproved || onlyFetched(effects)))) return askMeasured(draft, judgement);
  const passed = verdict === "allow" ? adopt(draft, judgement) : draft;
  return proceed(passed, isApproved ? "approved" : "allowed", "Its changes are being applied.");
}

/** It is never run again, so an approver must know if what they would apply is a failure. */
function impactOf(held: Held | undefined, exitCode: number): string {
  if (exitCode === 0) return held?.impact.summary ?? "Changes no file";
  return held
    ? `${held.impact.summary}, and fails with exit code ${exitCode}`
    : `Fails with exit code ${exitCode}, and changes no file`;
}

/** A remote change that the same run has made stays in the lead. */
function withRemotePart({ world }: Draft, earlier: ExecutionRecord, held: Held): Partial<ExecutionRecord> {
  const { counts, changes } = earlier;
  if (!counts?.system || !changes) return {};
  const [first, files] = [open(world, changes), open(world, held.changes)];
  const both = { ...files, remote: first.remote, omitted: first.omitted + files.omitted };
  return { impact: counts.summary, counts, changes: seal(world, both) };
}

/** The run is over, so whatever follows needs a new permit. */
export function nextTask(execution: ExecutionRecord): ExecutionRecord {
  return { ...execution, serial: execution.serial + 1, run: undefined };
}

/** Stores a measurement with the proposal, so that every later decision sees it too. */
export function noteMeasurement(
  draft: Draft,
  detail: ProposalDetail,
  execution: ExecutionRecord & { impact: string },
): Draft {
  const { impact, counts, changeDigest } = execution;
  const measured = { ...draft.record.ruling, effects: detail.measured ?? [], reasons: [], observed: undefined };
  const { effects } = redactRuling(measured, redactorFor(detail.secrets));
  return emit(amend(withDetail(draft, detail), { execution }), {
    type: "rehearsed",
    data: { impact, counts, effects, changeDigest },
  });
}

/** Nobody is asked about changes that a limit would block anyway. */
export function askMeasured(draft: Draft, judgement: Judgement): Draft {
  const looked = spend(adopt(draft, judgement), "look", judgement.question.measured);
  return isBlocked(looked) ? looked : hold(looked, judgement);
}

export function blockMeasured(draft: Draft, judgement: Judgement): Draft {
  return block(draft, judgement, "What it would have changed is not allowed, so none of that was applied.");
}
