import {
  type ApprovalRecord,
  allVoters,
  approvalOf,
  approvalOrdersQueue,
  Mirror,
  openingsQueue,
  type ProposalRecord,
  parcel,
  peopleBucket,
  refOf,
  type Seat,
  settlementsQueue,
  takeOnce,
} from "#bus";
import { type Flow, impossibleFlow } from "#rules";
import type { Dependencies } from "../dependencies.ts";
import type { Judgement } from "../judge.ts";
import { moveTo, type Step } from "../step.ts";
import { alertOnce, notice } from "./notice.ts";
import { andThen, approve, overrule } from "./outcomes.ts";
import { ANSWER_KEPT_MS, reseat, seatUntil } from "./seats.ts";
import { allowByGrant } from "./standing-grants.ts";
import { actionKey, freshApproval } from "./terms.ts";

const DEFAULT_MAX_PENDING = 100;
const MOST_JOINED = 500;

type Waiting = ProposalRecord & { approval: ApprovalRecord };

/** Continues a step whose verdict is ask. The proposal waits for a person, unless one has spoken already or none can. */
export async function hold(dependencies: Dependencies, step: Step, judgement: Judgement): Promise<Step> {
  const approval = freshApproval(dependencies, step.record, judgement);
  const granted = approval.edit ? undefined : await allowByGrant(dependencies, step, judgement, approval);
  if (granted) return granted;
  const impossible = await unanswerable(dependencies, approval, judgement);
  if (impossible) return andThen(step, rejectUnanswerable(step.record, impossible));
  const record = { ...moveTo(step.record, "pending", step.record.ruling.next), approval };
  const seated = await reseat(dependencies.bus, record.agent, (seats) => seat(dependencies, seats, record, judgement));
  return seated ? andThen(step, seated) : blockFlood(step, judgement);
}

async function unanswerable(
  { bus }: Dependencies,
  approval: ApprovalRecord,
  { policy }: Judgement,
): Promise<Flow | undefined> {
  const { flows, requesters } = approval;
  const known = (await Mirror.shared(bus, peopleBucket)).values();
  if (!impossibleFlow(flows, allVoters(known, policy), requesters)) return undefined;
  // Someone may have been added a moment ago.
  return impossibleFlow(flows, allVoters(await (await bus.store(peopleBucket)).values(), policy), requesters);
}

function rejectUnanswerable(record: ProposalRecord, { route, quorum }: Flow): Step {
  const why = `the route ${route} needs ${quorum} ${quorum === 1 ? "approver" : "approvers"}, and too few people qualify`;
  const message = `A request from ${record.agent} was rejected unasked: ${why}. Add some with \`holdpoint people add\`.`;
  return {
    record: moveTo(record, "rejected", `Nobody can approve it: ${why}. Nothing ran. Tell your operator.`),
    events: alertOnce(record, "no_approver", message),
  };
}

function maxPending({ policy }: Judgement): number {
  return policy.settings.approvals?.max_pending ?? DEFAULT_MAX_PENDING;
}

function blockFlood(step: Step, judgement: Judgement): Step {
  const message = `Too many of this agent's requests are waiting; the limit is ${maxPending(judgement)}.`;
  const next = "Wait for answers to your open requests, or cancel some, then propose it again with a new id.";
  const reasons = [{ rule: "approvals.max_pending", message }];
  return overrule(step, "blocked", { ...judgement, ruling: { ...judgement.ruling, verdict: "block", reasons, next } });
}

/** Takes an earlier answer, joins an open request or opens a new one. Gives no step where there is no room. */
async function seat(
  dependencies: Dependencies,
  seats: Seat[],
  record: Waiting,
  judgement: Judgement,
): Promise<{ seats?: Seat[]; result: Step | undefined }> {
  const { id, approval } = record;
  const others = seats.filter((each) => each.id !== id);
  const own: Seat = { id, keys: [approval.key], until: seatUntil(approval.deadline) };
  const asEdit = actionKey(record, judgement);
  if (approval.edit) {
    const keys = [...(seats.find((each) => each.id === id)?.keys.slice(0, 1) ?? []), asEdit];
    return { seats: [...others, { ...own, keys }], result: open(record) };
  }
  const alike = others.filter(({ keys, joined }) => !joined && (keys.includes(approval.key) || keys.includes(asEdit)));
  for (const { id: earlierId, keys } of alike.reverse()) {
    const earlier = await dependencies.proposals.find({ agent: record.agent, id: earlierId });
    // A seat is taken a moment before its record is written.
    if (!earlier?.approval || earlier.state === "pending") {
      if (others.filter(({ joined }) => joined).length >= MOST_JOINED) return { result: undefined };
      return { seats: [...others, { ...own, joined: earlierId }], result: join(record, earlierId, earlier) };
    }
    const result = await inherit(dependencies, record, earlier, judgement, keys.includes(asEdit));
    if (result) return { result };
  }
  const waiting = others.filter(({ joined, answered }) => !joined && !answered).length;
  if (waiting >= maxPending(judgement)) return { result: undefined };
  const opened = open(record);
  return { seats: [...others, own], result: waiting + 1 < maxPending(judgement) ? opened : withFloodAlert(opened) };
}

function open(record: Waiting): Step {
  const { deadline, flows, receipts } = record.approval;
  return {
    record,
    events: [{ type: "requested", data: { deadline, routes: flows.map(({ route }) => route) } }],
    parcels: [
      receipts.length > 0
        ? parcel(approvalOrdersQueue, { ...refOf(record), type: "reopen" })
        : parcel(openingsQueue, refOf(record)),
      notice(record, "opened"),
    ],
  };
}

function withFloodAlert(step: Step): Step {
  const message = `${step.record.agent} has as many requests waiting as it may. More are refused until some are answered.`;
  return andThen(step, { record: step.record, events: alertOnce(step.record, "request_flood", message) });
}

function join(record: Waiting, joined: string, earlier: ProposalRecord | undefined): Step {
  const { deadline } = earlier?.approval ?? record.approval;
  const next = `The same action already waits as ${joined}, and this shares its answer. ${record.ruling.next}`;
  return {
    record: { ...moveTo(record, "pending", next), approval: { ...record.approval, deadline, joined } },
    events: [{ type: "joined", data: { request: joined } }],
    // The request may end before this record is written, and would then miss it.
    parcels: [parcel(settlementsQueue, refOf(record))],
  };
}

/** Hands `record` the answer to an earlier request, if the agent never heard it. Only where the agent runs the action. */
export async function inherit(
  { bus }: Dependencies,
  record: ProposalRecord,
  earlier: ProposalRecord,
  judgement: Judgement,
  isItsEdit = false,
): Promise<Step | undefined> {
  const { approved, edit } = approvalOf(earlier);
  if (earlier.execute || Date.now() - Date.parse(earlier.changedAt) > ANSWER_KEPT_MS) return undefined;
  const what = isItsEdit ? "edit" : "answer";
  const yes = isItsEdit ? approved && earlier.digest === record.digest : earlier.state === "approved";
  const no = !isItsEdit && earlier.state === "rejected";
  if (!(yes || no) || !(await takeOnce(bus, what, earlier, record.id))) return undefined;
  const heir = { ...record, approval: { ...approvalOf(record), joined: earlier.id, edit: no ? edit : undefined } };
  const events: Step["events"] = record.approval?.joined ? [] : [{ type: "joined", data: { request: earlier.id } }];
  if (no) return { record: moveTo(heir, "rejected", earlier.ruling.next), events };
  const parcels = [parcel(settlementsQueue, { ...refOf(earlier), usedBy: record.id })];
  const how = `It was approved as ${earlier.id}, and that approval is now used.`;
  return andThen({ record, events, parcels }, approve(heir, judgement, "earlier_request", how));
}
