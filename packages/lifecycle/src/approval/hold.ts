import { type Flow, impossibleFlow } from "#rules";
import { amend, type Draft, emit, moveTo, order } from "../draft.ts";
import { adopt, type Judgement, reword } from "../judge.ts";
import { type ApprovalRecord, approvalOf, type ProposalRecord } from "../record.ts";
import { allVoters, type Person } from "../requests/voters.ts";
import { need } from "../world.ts";
import { approve } from "./approve.ts";
import { wordImpliedGrants } from "./implied-grants.ts";
import { alertOnce, notice } from "./notice.ts";
import { ANSWER_KEPT_MS } from "./slots.ts";
import { allowByGrant } from "./standing-grants.ts";
import { actionKey, freshApproval } from "./terms.ts";

const DEFAULT_MAX_PENDING = 100;

/**
 * Continues a step whose verdict is ask. The proposal waits for a person, unless one has spoken already or none can.
 * `passed` names earlier requests that it must not join.
 */
export function hold(draft: Draft, judgement: Judgement, passed: string[] = []): Draft {
  const approval = freshApproval(draft, judgement);
  const granted = approval.edit ? undefined : allowByGrant(draft, judgement, approval);
  if (granted) return granted;
  const { run } = judgement.question.context.traffic ?? {};
  if (run === "rehearsal" || run === "preview") return notInRehearsal(draft);
  const impossible = unanswerable(draft, approval);
  if (impossible) return rejectUnanswerable(draft, impossible);
  return request(...wordImpliedGrants(draft, judgement, approval), judgement, passed);
}

/** Opens a person's own request. No grant or earlier answer stands in for it, and it takes none of the agent's slots. */
export function holdAlone(draft: Draft, judgement: Judgement): Draft {
  const approval = { ...freshApproval(draft, judgement), undo: undefined };
  const impossible = unanswerable(draft, approval);
  return impossible ? rejectUnanswerable(draft, impossible) : open(amend(draft, { approval }), false);
}

export function notInRehearsal(draft: Draft): Draft {
  return moveTo(draft, "rejected", "A rehearsal may only read, and only from hosts that are already allowed.");
}

function unanswerable({ world }: Draft, { flows, requesters }: ApprovalRecord): Flow | undefined {
  const among = (people: Person[]): Flow | undefined =>
    impossibleFlow(flows, allVoters(people, world.policy), requesters);
  // Someone may have been added a moment ago.
  return among(world.people()) && among(need(world, "people", {}));
}

function rejectUnanswerable(draft: Draft, { route, quorum, isElevation }: Flow): Draft {
  const why = `the route ${route} needs ${quorum} ${quorum === 1 ? "approver" : "approvers"}, and too few people qualify`;
  if (isElevation) {
    const who = "Whoever asks does not count, and nor does the built-in approver.";
    return moveTo(draft, "rejected", `Nobody can approve it: ${why}. ${who} Add people with \`holdpoint people add\`.`);
  }
  const message = `A request from ${draft.record.agent} was rejected unasked: ${why}. Add some with \`holdpoint people add\`.`;
  const rejected = moveTo(draft, "rejected", `Nobody can approve it: ${why}. Nothing ran. Tell your operator.`);
  return alertOnce(rejected, "no_approver", message);
}

/** Opens a request, joins an open one for the same action, or takes an earlier one's answer. */
function request(draft: Draft, approval: ApprovalRecord, judgement: Judgement, passed: string[]): Draft {
  const { world, record } = draft;
  const { key, deadline, edit } = approval;
  const most = world.policy.settings.approvals?.max_pending ?? DEFAULT_MAX_PENDING;
  const editKey = actionKey(record, judgement);
  const mayInherit = !record.execute && !record.approval;
  const isEdit = Boolean(edit);
  const slot = need(world, "slot", { id: record.id, key, editKey, isEdit, mayInherit, deadline, most, passed });
  if (slot.type === "full") return blockFlood(draft, judgement, most);
  const waiting = amend(draft, { approval });
  if (slot.type === "own") return open(waiting, slot.isLast);
  const earlier = need(world, "record", { id: slot.with });
  if (mayYetWait(earlier)) return join(waiting, slot.with, earlier);
  const inherited = earlier?.approval && inherit(waiting, earlier, judgement, slot.isItsEdit);
  return inherited ?? request(draft, approval, judgement, [...passed, slot.with]);
}

/** A slot is taken a moment before its record is written as pending. */
export function mayYetWait(holder: ProposalRecord | undefined): boolean {
  return !holder || holder.state === "pending" || (holder.state === "running" && !holder.approval);
}

function blockFlood(draft: Draft, judgement: Judgement, most: number): Draft {
  const message = `Too many of this agent's requests are waiting; the limit is ${most}.`;
  const next = "Wait for answers to your open requests, or cancel some, then propose it again with a new id.";
  const reasons = [{ rule: "approvals.max_pending", message }];
  return moveTo(adopt(draft, reword(judgement, { verdict: "block", reasons, next })), "blocked", next);
}

function open(draft: Draft, isLastSlot: boolean): Draft {
  const { record } = draft;
  const { deadline, flows, receipts } = approvalOf(record);
  const data = { deadline, routes: flows.map(({ route }) => route) };
  const requested = emit(moveTo(draft, "pending", record.ruling.next), { type: "requested", data });
  const workflow = { send: "workflow", order: receipts.length > 0 ? "reopen" : "open" } as const;
  const opened = order(requested, workflow, notice(record, "opened"));
  const message = `${record.agent} has as many requests waiting as it may. More are refused until some are answered.`;
  return isLastSlot ? alertOnce(opened, "request_flood", message) : opened;
}

function join(draft: Draft, joined: string, earlier: ProposalRecord | undefined): Draft {
  const { id, ruling } = draft.record;
  const own = approvalOf(draft.record);
  const approval = { ...own, deadline: (earlier?.approval ?? own).deadline, joined };
  const next = `The same action already waits as ${joined}, and this shares its answer. ${ruling.next}`;
  const waiting = emit(moveTo(amend(draft, { approval }), "pending", next), {
    type: "joined",
    data: { request: joined },
  });
  // The request may end before this record is written, and would then miss it.
  return order(waiting, { send: "settle", id });
}

/** Takes the answer to an earlier request, if the agent never heard it. Only where the agent runs the action. */
export function inherit(
  draft: Draft,
  earlier: ProposalRecord,
  judgement: Judgement,
  isItsEdit = false,
): Draft | undefined {
  const { world, record } = draft;
  const { id, revised, state } = earlier;
  const { approved, edit } = approvalOf(earlier);
  if (earlier.execute || world.now - Date.parse(earlier.changedAt) > ANSWER_KEPT_MS) return undefined;
  const yes = isItsEdit ? approved && earlier.digest === record.digest : state === "approved";
  const no = !isItsEdit && state === "rejected";
  if (!(yes || no) || !need(world, "claim", { what: isItsEdit ? "edit" : "answer", id, revised })) return undefined;
  const own = approvalOf(record);
  const noted = own.joined ? draft : emit(draft, { type: "joined", data: { request: id } });
  const heir = amend(noted, { approval: { ...own, joined: id, edit: no ? edit : undefined } });
  if (no) return moveTo(heir, "rejected", earlier.ruling.next);
  const how = `It was approved as ${id}, and that approval is now used.`;
  return approve(order(heir, { send: "settle", id, usedBy: record.id }), judgement, "earlier_request", how);
}
