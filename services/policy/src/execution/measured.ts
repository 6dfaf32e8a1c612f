import type { ExecutionRecord, Finished, ProposalDetail } from "#bus";
import { redactRuling } from "#effects";
import type { Effect } from "#protocol";
import { andThen, overrule } from "../approval/outcomes.ts";
import { hold } from "../approval.ts";
import { spend } from "../controls/limits.ts";
import type { Dependencies } from "../dependencies.ts";
import { type Judgement, judge } from "../judge.ts";
import { endByExitCode, moveTo, type Step } from "../step.ts";
import type { Executed } from "./grants.ts";

type Ended = Finished & { run: string };

/** Ends a proposal whose run is over, or decides on what the run measured. */
export async function decideAgain(dependencies: Dependencies, record: Executed, outcome: Ended): Promise<Step> {
  const { task } = record.execution;
  if (task === "rehearse" && outcome.limit) return endUnapproved(dependencies, record, outcome);
  return outcome.held || task === "rehearse" ? decideOnChanges(dependencies, record, outcome) : end(record, outcome);
}

function end(record: Executed, { exitCode, outputHash, result, limit }: Finished): Step {
  const changeDigest = record.execution.task === "apply" ? record.execution.changeDigest : undefined;
  return {
    record: { ...endByExitCode(record, exitCode), result },
    events: [{ type: "finished", data: { exitCode, outputHash, changeDigest, limit } }],
  };
}

/** There is nothing to approve, so the agent learns why but not what it printed. */
async function endUnapproved(
  { proposals: { vault } }: Dependencies,
  record: Executed,
  outcome: Finished,
): Promise<Step> {
  const result = await vault.seal({ ...(await vault.open(outcome.result)), stdout: "", stderr: "" });
  return end(record, { ...outcome, result });
}

async function decideOnChanges(dependencies: Dependencies, record: Executed, outcome: Ended): Promise<Step> {
  const { vault } = dependencies.proposals;
  const { held, result, run } = outcome;
  const before = await vault.open(record.detail);
  const trusted =
    record.execution.task === "rehearse" && dependencies.policy.current.settings.execution?.trust_rehearsal;
  const detail = {
    ...before,
    effects: trusted ? before.effects.map(asKnownCode) : before.effects,
    measured: held ? await vault.open(held.effects) : [],
  };
  const { step, judgement } = await remeasure(dependencies, record, detail, {
    task: "apply",
    heldResult: result,
    impact: held?.impact.summary ?? "Changes no file",
    ...(held && { changeSet: run, changeDigest: held.digest, counts: held.impact, changes: held.changes }),
  });
  const { verdict } = judgement.ruling;
  if (verdict === "block") return blocked(step, judgement);
  if (verdict === "ask" && isOpenToQuestion(record, before.effects)) return ask(dependencies, step, judgement);
  const passed = verdict === "allow" ? decided(step, judgement) : step;
  const state = record.approval?.approved ? "approved" : "allowed";
  return { ...passed, record: moveTo(passed.record, state, "Its changes are being applied.") };
}

/**
 * A person who approved an action unmeasured is not asked twice. Nor is anyone asked about the files that a known
 * network tool such as `git pull` has brought, as it cannot be taken back; unseen code beside it is another matter.
 */
function isOpenToQuestion({ execution, approval }: Executed, effects: Effect[]): boolean {
  if (execution.task === "rehearse") return true;
  if (approval?.approved) return false;
  return !effects.some(({ network }) => network) || effects.some(({ kind }) => kind === "shell.run");
}

function asKnownCode(effect: Effect): Effect {
  return effect.kind === "shell.opaque" ? { ...effect, kind: "shell.run", risk: "warning" } : effect;
}

type Measurement = Partial<ExecutionRecord> & { impact: string };

/** Stores a measurement with the proposal, so that every later decision sees it too. */
export async function measuredStep(
  { proposals }: Dependencies,
  record: Executed,
  detail: ProposalDetail,
  measurement: Measurement,
): Promise<Step> {
  const { impact, counts, changeDigest } = measurement;
  return {
    record: {
      ...record,
      execution: { ...record.execution, ...measurement },
      detail: await proposals.vault.seal(detail),
    },
    events: [{ type: "rehearsed", data: { impact, counts, changeDigest } }],
  };
}

/** Stores and judges the measurement of a run that is over. Whatever follows needs a new grant. */
export async function remeasure(
  dependencies: Dependencies,
  record: Executed,
  detail: ProposalDetail,
  measurement: Measurement,
): Promise<{ step: Step; judgement: Judgement }> {
  const next = { ...measurement, serial: record.execution.serial + 1, run: undefined };
  return {
    judgement: await judge(dependencies, record.agent, detail),
    step: await measuredStep(dependencies, record, detail, next),
  };
}

export function decided(step: Step, { ruling, policy, hide }: Judgement): Step {
  const redacted = redactRuling(ruling, hide);
  return andThen(step, {
    record: { ...step.record, ruling: redacted, policyHash: policy.hash },
    events: [{ type: "decided", data: { ...redacted, policyHash: policy.hash } }],
  });
}

/** Nobody is asked about changes that a limit would block anyway. */
export async function ask(dependencies: Dependencies, step: Step, judgement: Judgement): Promise<Step> {
  const looked = await spend(dependencies, decided(step, judgement), judgement, "look");
  return looked.record.state === "blocked" ? looked : hold(dependencies, looked, judgement);
}

export function blocked(step: Step, judgement: Judgement): Step {
  const next = `What it would have changed is not allowed, so none of that was applied. ${judgement.ruling.next}`;
  return overrule(step, "blocked", { ...judgement, ruling: { ...judgement.ruling, next } });
}
