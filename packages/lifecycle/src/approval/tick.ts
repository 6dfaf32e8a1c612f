import { type EventBody, isoTime } from "#protocol";
import { amend, type Draft, emit, moveTo, order } from "../draft.ts";
import type { InputOf } from "../input.ts";
import { judge } from "../judge.ts";
import { approvalOf } from "../record.ts";
import { secondsOpen } from "../requests/refusal.ts";
import { momentsAhead } from "../requests/view.ts";
import { approve } from "./approve.ts";
import { firstUncounted } from "./count.ts";
import { notice } from "./notice.ts";
import { currentTerms } from "./terms.ts";

/** Reminds, escalates or expires. Nothing is due while a stored vote is uncounted, however late it is counted. */
export function tick(draft: Draft, { votes, readAt }: InputOf<"tick">): Draft | undefined {
  const { joined, deadline } = approvalOf(draft.record);
  if (joined || firstUncounted(draft.record, votes)) return undefined;
  return readAt >= Date.parse(deadline) ? fallBack(draft) : callOn(draft, isoTime(readAt));
}

function fallBack(draft: Draft): Draft {
  const approval = approvalOf(draft.record);
  const judgement = approval.fallback === "allow" && judge(draft);
  if (judgement && currentTerms(approval, judgement).fallback === "allow") {
    return approve(draft, judgement, "fallback", "Nobody answered in time, and the policy then allows it.");
  }
  return moveTo(draft, "expired", "Nobody answered in time. Nothing ran. Propose it again with a new id if needed.");
}

/** Sends the escalations that are due. After an outage, the reminders that were missed become one. */
function callOn(before: Draft, now: string): Draft | undefined {
  const approval = approvalOf(before.record);
  const due = momentsAhead(approval).filter(({ at }) => at <= secondsOpen(approval, now));
  if (due.length === 0) return undefined;
  const draft = amend(before, { approval: { ...approval, notifiedUntil: now } });
  const reached = due.flatMap((moment) => {
    const tier = moment.type === "escalated" && moment.flow.tiers[moment.tier];
    return tier ? [{ ...tier, route: moment.flow.route, tier: moment.tier }] : [];
  });
  if (reached.length === 0) return order(emit(draft, { type: "reminded", data: {} }), notice(draft.record, "reminder"));
  const events = reached.map(({ after: _after, ...data }): EventBody => ({ type: "escalated", data }));
  return order(emit(draft, ...events), notice(draft.record, "escalated", reached));
}
