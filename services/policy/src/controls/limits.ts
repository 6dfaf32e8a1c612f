import { type Parcel, type ProposalRecord, parcel, poolOf, refOf, undoQueue, undoStatement } from "#bus";
import { type EventBody, isoTime, type Observation, type ProposalRef, sha256 } from "#protocol";
import {
  type Charged,
  charge,
  chargesFor,
  type Halt,
  hasReceipt,
  limitHalt,
  noteInDiary,
  type Policy,
  type Question,
  refund,
  sessionAccount,
  surplusCharges,
  triggeredStops,
  visitMeters,
} from "#rules";
import type { Dependencies } from "../dependencies.ts";
import type { Step } from "../step.ts";

export const BY_POLICY = "the policy";

/** Names one use of one proposal, briefly. */
export function ticketOf({ agent, id, digest }: ProposalRecord, use: string): string {
  return sha256([use, agent, id, digest].join(" ")).slice(0, 14);
}

/** Tells the executor that a session has ended in failure. It reverts the session only if the policy says to. */
export function sessionFailed(
  { keyring, policy }: Dependencies,
  { agent, proposal: { session }, context }: Question,
): Parcel[] {
  if (!session || !policy.current.settings.execution?.revert_failed_sessions) return [];
  const order = keyring.sign(undoStatement, { agent, session, orderedAt: Date.now() });
  return [parcel(undoQueue, order, { key: poolOf(policy.current, context.workspace) })];
}

export async function stopOnExhaustion(
  { memory, policy }: Dependencies,
  question: Question,
  cause: ProposalRef,
  reason: string,
): Promise<void> {
  for (const target of triggeredStops(policy.current, question, "exhaustion")) {
    await memory.stops.stop({ ...target, kind: "stop", by: BY_POLICY, cause, reason: reason.slice(0, 500) });
  }
}

/** Turns a step into a block. Whatever it would have set going is dropped. */
export function blockStep({ record, events = [] }: Step, { rule, message, next }: Halt): Step {
  const ruling = { ...record.ruling, verdict: "block" as const, reasons: [{ rule, message }], next };
  const kept = events.filter(({ type }) => type === "proposed" || type === "voted" || type === "rehearsed");
  return {
    record: { ...record, state: "blocked", changedAt: isoTime(), ruling },
    events: [
      ...kept,
      { type: "decided", data: { ...ruling, policyHash: record.policyHash, memory: { halted: true } } },
    ],
  };
}

function withObserved(step: Step, charges: Charged[]): Step {
  const more = charges.flatMap(({ observed }) =>
    observed.map(
      ({ meter }): Observation => ({
        verdict: "block",
        rule: meter.rule,
        message: `This passes the limit of ${meter.title}.`,
      }),
    ),
  );
  if (more.length === 0) return step;
  const observed = [...(step.record.ruling.observed ?? []), ...more];
  const events = step.events?.map(
    (event): EventBody => (event.type === "decided" ? { ...event, data: { ...event.data, observed } } : event),
  );
  return { ...step, record: { ...step.record, ruling: { ...step.record.ruling, observed } }, events };
}

interface Case {
  policy: Policy;
  question: Question;
}

async function conclude(dependencies: Dependencies, step: Step, { question }: Case, charges: Charged[]): Promise<Step> {
  const { refusal, account } = charges.at(-1) ?? {};
  if (!refusal || !account) return withObserved(step, charges);
  const halt = limitHalt(refusal, account, question.now.getTime());
  // An agent's own budget is its own affair: it could otherwise stop the fleet by naming a small one.
  if (halt.rule !== "budget_limit") await stopOnExhaustion(dependencies, question, refOf(step.record), halt.message);
  const next = question.measured ? `None of its measured changes were kept. ${halt.next}` : halt.next;
  const blocked = blockStep(step, { ...halt, next });
  const alert: EventBody = {
    type: "alert",
    data: { kind: "limit_reached", message: `${question.agent} reached a limit. ${halt.message}` },
  };
  if (!refusal.news) return blocked;
  const parcels = refusal.meter.periodMs === undefined ? sessionFailed(dependencies, question) : [];
  return { ...blocked, events: [...(blocked.events ?? []), alert], parcels };
}

function countsVisits({ policy, question: { agent, proposal } }: Case): boolean {
  return visitMeters(policy, agent).length > 0 || proposal.cost !== undefined || proposal.budget_limit !== undefined;
}

/** Whether admitting a proposal would count against any limit. */
export function meetsLimits(judged: Case): boolean {
  return countsVisits(judged) || chargesFor(judged.policy, judged.question).length > 0;
}

/** Counts a new proposal against its session's length, whatever its verdict. */
export async function countVisit(dependencies: Dependencies, step: Step, judged: Case): Promise<Step> {
  if (!countsVisits(judged)) return step;
  const { record } = step;
  const meters = visitMeters(judged.policy, record.agent);
  const stamp = { ticket: ticketOf(record, "visit"), now: judged.question.now.getTime() };
  const charged = await dependencies.memory.accounts.change(sessionAccount(record.agent, record.session), (account) => {
    const result = charge(account, meters, stamp, "take");
    if (result.refusal || hasReceipt(account, stamp.ticket)) return result;
    return { ...result, account: noteInDiary(result.account, record.ruling, record.summary) };
  });
  return conclude(dependencies, step, judged, [charged]);
}

/**
 * Takes what an action uses from every rate and budget, or from none. `look` only checks that there is room.
 * One that has paid for its predicted effects owes only what was measured beyond them.
 */
export async function spend(dependencies: Dependencies, step: Step, judged: Case, how: "take" | "look"): Promise<Step> {
  const { digest, paidFor, execution } = step.record;
  const wanted = (paidFor === digest ? surplusCharges : chargesFor)(judged.policy, judged.question);
  if (wanted.length === 0) return step;
  const { accounts } = dependencies.memory;
  const use = judged.question.measured ? `measurement ${execution?.serial}` : "spend";
  const stamp = { ticket: ticketOf(step.record, use), now: judged.question.now.getTime() };
  const charges: Charged[] = [];
  for (const [index, { account: name, meters }] of wanted.entries()) {
    const charged = await accounts.change(name, (account) => charge(account, meters, stamp, how));
    charges.push(charged);
    if (!charged.refusal) continue;
    const taken = how === "take" ? wanted.slice(0, index) : [];
    await Promise.all(
      taken.map((each) => accounts.edit(each.account, (account) => refund(account, each.meters, stamp.ticket))),
    );
    break;
  }
  return conclude(dependencies, step, judged, charges);
}
