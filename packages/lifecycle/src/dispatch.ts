import type { Effect } from "#protocol";
import { reachOfYes } from "#rules";
import { hold, notInRehearsal } from "./approval/hold.ts";
import { amend, type Draft, moveTo, order } from "./draft.ts";
import { poolOf } from "./execution/pool.ts";
import { discardHeld } from "./execution/task.ts";
import type { Judgement } from "./judge.ts";
import { allow } from "./proceed.ts";

const isGatedRead = (effect: Effect): boolean => effect.kind === "api.read" || reachOfYes(effect) === "project";

/** Sends an action that is newly decided, and not blocked, on its way: ahead, to a rehearsal or to a person. */
export function dispatch(draft: Draft, judgement: Judgement): Draft {
  const asks = judgement.ruling.verdict === "ask";
  const { context, effects } = judgement.question;
  if (context.traffic?.run === "rehearsal" && !effects.every(isGatedRead)) return notInRehearsal(draft);
  const assigned = draft.record.execute ? assign(draft, judgement) : draft;
  if (assigned.record.execution?.task === "rehearse") {
    return moveTo(assigned, "running", "It is being rehearsed, and will then wait for approval.");
  }
  return asks ? hold(assigned, judgement) : allow(assigned);
}

/** Gives the executor a new task. An edit or a revision may replace one whose changes are still held. */
function assign(draft: Draft, { policy, question, ruling }: Judgement): Draft {
  const { kind } = question.proposal.action;
  const rehearses =
    ruling.verdict === "ask" &&
    (kind === "shell" || kind === "file") &&
    policy.settings.sandbox !== "none" &&
    draft.world.canRehearse(question.effects);
  const replaced = draft.record.execution;
  const { workspace } = question.context;
  const [pool, serial] = [poolOf(policy, workspace), (replaced?.serial ?? 0) + 1];
  const execution = { pool, workspace, task: rehearses ? "rehearse" : "run", serial } as const;
  return order(amend(draft, { execution }), ...discardHeld(replaced));
}
