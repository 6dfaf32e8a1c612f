import { type EventBody, isoTime, type State } from "#protocol";
import type { Command } from "./command.ts";
import type { ProposalDetail, ProposalRecord } from "./record.ts";
import { open, seal, type World } from "./world.ts";

/** One change to a proposal, with all that it causes. */
export interface Step {
  record: ProposalRecord;
  events: EventBody[];
  commands: Command[];
}

/** A step that is being made. Each function here returns a new one. */
export interface Draft extends Step {
  world: World;
  /** The record's detail, where it is open already. */
  detail?: ProposalDetail;
}

export function amend(draft: Draft, fields: Partial<ProposalRecord>): Draft {
  return { ...draft, record: { ...draft.record, ...fields } };
}

export function emit(draft: Draft, ...events: EventBody[]): Draft {
  return { ...draft, events: [...draft.events, ...events] };
}

export function order(draft: Draft, ...commands: Command[]): Draft {
  return { ...draft, commands: [...draft.commands, ...commands] };
}

export function detailOf({ world, record, detail }: Draft): ProposalDetail {
  return detail ?? open(world, record.detail);
}

export function withDetail(draft: Draft, detail: ProposalDetail): Draft {
  return { ...amend(draft, { detail: seal(draft.world, detail) }), detail };
}

/** `next` is what the agent is told: what happened, and what it can do now. */
export function moveTo(draft: Draft, state: State, next: string): Draft {
  const { record, world } = draft;
  const mention = editMention(record);
  const ruling = { ...record.ruling, next: next.includes(mention) ? next : `${next} ${mention}` };
  return amend(draft, { state, changedAt: isoTime(world.now), ruling });
}

/** Where the executor runs an approver's edit, the agent must not take the result for that of its own action. */
function editMention({ execute, approval }: ProposalRecord): string {
  if (!execute || !approval?.edit) return "";
  const { by, summary, note } = approval.edit;
  return `In place of your action, ${by} put: ${summary}${note ? ` (their note: ${JSON.stringify(note)})` : ""}`;
}
