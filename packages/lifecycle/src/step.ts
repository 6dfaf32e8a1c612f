import { type EventBody, isFinal } from "#protocol";
import { admit } from "./admit.ts";
import { countVote } from "./approval/count.ts";
import { notice } from "./approval/notice.ts";
import { recheck } from "./approval/revise.ts";
import { settle } from "./approval/settle.ts";
import { tick } from "./approval/tick.ts";
import type { Command } from "./command.ts";
import type { Draft, Step } from "./draft.ts";
import { abandon, cancel, report, stop, visit } from "./endings.ts";
import { conclude } from "./execution/outcome.ts";
import { awaitsExecutor, claim, discardHeld, permit } from "./execution/task.ts";
import type { Input } from "./input.ts";
import { MOVES, phaseOf } from "./moves.ts";
import { reconcile } from "./reconcile.ts";
import type { ProposalRecord } from "./record.ts";
import { type Need, orNeed, type World } from "./world.ts";

/**
 * What an input does to a proposal: a step to store, or nothing. After a need, call again with its answer in
 * `world.answers`. It reads no clock and does no I/O, so the same arguments always give the same result.
 */
export function step(before: ProposalRecord | undefined, input: Input, world: World): Step | Need | undefined {
  const from = phaseOf(before);
  const legal = MOVES[from]?.[input.type];
  if (!legal) return undefined;
  return orNeed(() => {
    const draft = handle(before, input, asItBears(before, input, world));
    if (!draft) return undefined;
    const { record } = draft;
    const to = phaseOf(record);
    if (!legal.includes(to)) throw new Error(`The lifecycle has no move from ${from} to ${to} on ${input.type}.`);
    const events = before ? draft.events.map(asLater) : draft.events;
    const { state, ruling } = record;
    const endsNow = isFinal(state) && !(input.type === "reconcile" && input.ended);
    return {
      record,
      events: endsNow ? [...events, { type: "ended", data: { state, why: ruling.next } }] : events,
      commands: [
        ...draft.commands,
        ...forExecutor(before, draft),
        ...forRequest(before, record, input),
        ...housekeeping(before, record),
      ],
    };
  });
}

/** An agent is often stopped first and undone next, so only a stop that came later holds back an undo. */
function asItBears(record: ProposalRecord | undefined, input: Input, world: World): World {
  if (!(input.type === "admit" ? input.detail.undoes : record?.undoes)) return world;
  return { ...world, stops: world.stops.filter(({ since }) => record && since > record.createdAt) };
}

function handle(record: ProposalRecord | undefined, input: Input, world: World): Draft | undefined {
  if (input.type === "admit") return admit(input, world);
  if (input.type === "reconcile") return reconcile(record, input, world);
  if (!record) return undefined;
  const draft: Draft = { world, record, events: [], commands: [] };
  switch (input.type) {
    case "claim":
      return claim(draft, input);
    case "recheck":
      return recheck(draft, input);
    case "outcome":
      return conclude(draft, input.outcome);
    case "vote":
      return countVote(draft, input.votes);
    case "tick":
      return tick(draft, input);
    case "report":
      return report(draft, input);
    case "cancel":
      return cancel(draft, input);
    case "stop":
      return stop(draft, input.stop);
    case "settle":
      return settle(draft, input.usedBy);
    case "visit":
      return visit(draft, input.periodMs);
    case "abandon":
      return abandon(draft);
  }
}

/** Marks a decision that is not its proposal's first, so that the audit trail counts the proposal once. */
function asLater(body: EventBody): EventBody {
  return body.type === "decided" ? { ...body, data: { ...body.data, again: true } } : body;
}

function forExecutor(before: ProposalRecord | undefined, { record, world }: Draft): Command[] {
  // Changes that an executor has claimed to apply are its own to clear away.
  if (isFinal(record.state)) return record.execution?.run ? [] : discardHeld(record.execution);
  if (!awaitsExecutor(record)) return [];
  const hasPermit = before && awaitsExecutor(before) && before.execution.serial === record.execution.serial;
  return hasPermit ? [] : [permit(record, world.now)];
}

/** Whatever ends a wait, the workflow, the people who were asked and the proposals that joined it all hear. */
function forRequest(before: ProposalRecord | undefined, record: ProposalRecord, { type }: Input): Command[] {
  const { approval, state, id } = record;
  const waited = before?.state === "pending";
  const commands: Command[] = [{ send: "settle", id }];
  if (state === "pending") {
    // Its slot may have been settled for the record as it was, while this step took the slot anew.
    const waitsAnew = before?.state === "approved" || (waited && before.approval?.joined !== approval?.joined);
    return waitsAnew ? commands : [];
  }
  const tookAnswer = !before?.approval;
  if (!approval || !(waited || tookAnswer || isFinal(state))) return [];
  if (approval.joined) return commands;
  if (state === "approved" || isFinal(state)) commands.push(notice(record, "ended"));
  // The workflow learns of a vote's or a deadline's result by itself.
  if (waited && type !== "vote" && type !== "tick") commands.push({ send: "workflow", order: "close" });
  return commands;
}

function housekeeping(before: ProposalRecord | undefined, { state, execute }: ProposalRecord): Command[] {
  const commands: Command[] = [];
  // Readers of this index take each write to it as a sign that the record has changed.
  if (state === "pending" || before?.state === "pending") commands.push({ type: "index", name: "pending" });
  if ((state === "running") !== (before?.state === "running")) commands.push({ type: "index", name: "running" });
  // An agent that ran the action itself was let go ahead, and so kept all that was reserved.
  if (isFinal(state) && (execute || state !== "succeeded")) commands.push({ type: "release" });
  return commands;
}
