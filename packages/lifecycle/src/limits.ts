import { type EventBody, type Observation, type ProposalRef, sha256 } from "#protocol";
import {
  type Charged,
  chargesFor,
  costOf,
  isPartOfCommand,
  limitHalt,
  onCostOnly,
  type Question,
  sessionAccount,
  surplusCharges,
  visitMeters,
} from "#rules";
import { halt } from "./block.ts";
import { amend, type Draft, detailOf, emit, order } from "./draft.ts";
import { poolOf } from "./execution/pool.ts";
import type { ProposalRecord } from "./record.ts";
import { triggerStops } from "./stops.ts";
import { need } from "./world.ts";

function ticketPrefix({ agent, id }: ProposalRef): string {
  return sha256(`${agent} ${id}`).slice(0, 12);
}

/** Names one thing that one proposal reserves. */
export function ticketOf(record: ProposalRecord, use: string): string {
  return ticketPrefix(record) + sha256(`${use} ${record.digest}`).slice(0, 6);
}

export function keep(draft: Draft, ticket: string): Draft {
  return amend(draft, { tickets: [...(draft.record.tickets ?? []), ticket] });
}

/** Tells whether a ticket was taken for this proposal by a step that was never stored, or that then blocked it. */
export function unkeptBy(record: ProposalRecord): (ticket: string) => boolean {
  const prefix = ticketPrefix(record);
  return (ticket) => ticket.startsWith(prefix) && !record.tickets?.includes(ticket);
}

/** Has the executor take back a session that has ended in failure, if the policy says to. */
export function failSession(draft: Draft): Draft {
  const { session } = draft.record;
  const { policy } = draft.world;
  if (!session || !policy.settings.execution?.revert_failed_sessions) return draft;
  return order(draft, { send: "undoSession", session, pool: poolOf(policy, detailOf(draft).context.workspace) });
}

/** The requests that a command was expected to make are part of what the command has used. So is its undo. */
function isPaidFor(draft: Draft): boolean {
  if (draft.record.undoes) return true;
  const detail = detailOf(draft);
  return isPartOfCommand(detail) && !detail.effects.some(({ kind }) => kind === "secret.send");
}

/** Counts a new proposal against its session's length, whatever its verdict. It blocks one that passes a limit. */
export function countVisit(draft: Draft): Draft {
  const { world, record } = draft;
  const { budget_limit } = detailOf(draft).proposal;
  if (isPaidFor(draft)) return draft;
  const meters = visitMeters(world.policy, record.agent);
  if (meters.length === 0 && record.ruling.cost === undefined && budget_limit === undefined) return draft;
  const [account, ticket] = [sessionAccount(record.agent, record.session), ticketOf(record, "visit")];
  const charged = need(world, "charge", {
    account,
    meters,
    ticket,
    how: "take",
    diary: [record.ruling, record.summary],
  });
  return charged.refusal ? refuse(draft, charged) : keep(noteObserved(draft, charged), ticket);
}

/**
 * Takes what an action uses from every rate and budget, or blocks it. `look` only checks that there is room.
 * One that has paid for its predicted effects owes only what was `measured` beyond them.
 */
export function spend(draft: Draft, how: "take" | "look", measured: Question["measured"]): Draft {
  const { world, record } = draft;
  if (record.undoes || (isPaidFor(draft) && !record.ruling.costRule)) return draft;
  const registered = world.agent.workspace;
  const question = { agent: record.agent, ...detailOf(draft), registered, measured, now: new Date(world.now) };
  const owed = (record.paidFor === record.digest ? surplusCharges : chargesFor)(world.policy, question);
  const wanted = isPaidFor(draft) ? onCostOnly(owed) : owed;
  const ticket = ticketOf(record, measured ? `measurement ${record.execution?.serial}` : "spend");
  let spent = noteCost(draft, question);
  for (const { account, meters } of wanted) {
    const charged = need(world, "charge", { account, meters, ticket, how });
    if (charged.refusal) return refuse(spent, charged, measured && "None of its measured changes were kept. ");
    spent = noteObserved(spent, charged);
  }
  if (how === "look") return spent;
  return amend(wanted.length > 0 ? keep(spent, ticket) : spent, { paidFor: record.digest });
}

/** The policy, or a measurement, may have changed the cost since the ruling was recorded. */
function noteCost(draft: Draft, question: Question): Draft {
  const { ruling } = draft.record;
  const { amount: cost, rule: costRule } = costOf(draft.world.policy, question).cost ?? {};
  return cost === ruling.cost ? draft : amend(draft, { ruling: { ...ruling, cost, costRule } });
}

function refuse(draft: Draft, { refusal, account }: Charged, preface = ""): Draft {
  if (!refusal) return draft;
  const why = limitHalt(refusal, account, draft.world.now);
  const halted = halt(draft, { ...why, next: preface + why.next });
  // An agent's own budget is its own affair: it could otherwise stop the fleet by naming a small one.
  const stopped = why.rule === "budget_limit" ? halted : triggerStops(halted, "exhaustion", why.message);
  if (!refusal.news) return stopped;
  const message = `${draft.record.agent} reached a limit. ${why.message}`;
  const told = emit(stopped, { type: "alert", data: { kind: "limit_reached", message } });
  return refusal.meter.periodMs === undefined ? failSession(told) : told;
}

/** Notes the limits that were passed, and that belong to a group which is only observed. */
function noteObserved(draft: Draft, charged: Charged): Draft {
  if (charged.observed.length === 0) return draft;
  const { ruling } = draft.record;
  const more = charged.observed.map(
    ({ meter }): Observation => ({
      verdict: "block",
      rule: meter.rule,
      message: `This passes the limit of ${meter.title}.`,
    }),
  );
  const observed = [...(ruling.observed ?? []), ...more];
  const events = draft.events.map(
    (event): EventBody => (event.type === "decided" ? { ...event, data: { ...event.data, observed } } : event),
  );
  return { ...amend(draft, { ruling: { ...ruling, observed } }), events };
}
