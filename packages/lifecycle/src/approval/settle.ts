import { redactClause } from "#effects";
import { isFinal } from "#protocol";
import { block } from "../block.ts";
import { amend, type Draft, moveTo } from "../draft.ts";
import { adopt, judge } from "../judge.ts";
import { allow } from "../proceed.ts";
import { approvalOf, type ProposalRecord } from "../record.ts";
import { need } from "../world.ts";
import { hold, inherit, mayYetWait } from "./hold.ts";

/** An agent that still waits on the first proposal hears its approval within this, and so keeps it. */
const FIRST_CLAIM_MS = 500;
/** A slot whose request has not appeared by then was left by a crash. */
const OPENING_MS = 60_000;

/** Ends a proposal whose approval another has taken, or passes a request's ending to one that joined it. */
export function settle(draft: Draft, usedBy: string | undefined): Draft | undefined {
  const { world, record } = draft;
  if (record.state === "approved") {
    return usedBy
      ? moveTo(draft, "cancelled", `Its approval was used by ${usedBy}, which proposed the same action.`)
      : undefined;
  }
  const { joined } = approvalOf(record);
  if (!joined) return undefined;
  const first = need(world, "record", { id: joined });
  if (!first?.approval) {
    const isEarly = mayYetWait(first) && world.now - Date.parse(record.changedAt) < OPENING_MS;
    return isEarly ? need(world, "wait", { ms: FIRST_CLAIM_MS }) : askAlone(draft, joined);
  }
  if (first.state === "pending" || (record.execute && !isFinal(first.state))) return undefined;
  const { approved, edit } = first.approval;
  if (!record.execute && approved && !edit) return contend(draft, first);
  if (!record.execute && first.approval.joined) return inherit(draft, first, judge(draft)) ?? askAlone(draft, joined);
  // Withdrawn, or revised so that it no longer asks: nobody's answer stands, and what it was allowed is its own.
  const isUnanswered = record.execute
    ? first.state === "cancelled"
    : !["rejected", "expired", "blocked"].includes(first.state);
  if (isUnanswered && !approved) return askAlone(draft, joined);
  const shared = amend(draft, { result: first.result, approval: { ...approvalOf(record), edit } });
  return moveTo(shared, first.state, `It shared the request of ${joined}. ${first.ruling.next}`);
}

/** One approval serves one run, so one of the proposals that shared the request gets it. */
function contend(draft: Draft, first: ProposalRecord): Draft {
  const ms = Date.parse(first.changedAt) + FIRST_CLAIM_MS - draft.world.now;
  if (first.state === "approved" && ms > 0) return need(draft.world, "wait", { ms });
  const inherited = inherit(draft, first, judge(draft));
  if (inherited) return inherited;
  // It followed another repeat, so it came after the answer, and nobody has been asked about it.
  if (approvalOf(first).joined) return askAlone(draft, first.id);
  const next = `It shared the request of ${first.id}, whose one approval is used. To run it again, propose it again.`;
  return moveTo(draft, "cancelled", next);
}

function askAlone(draft: Draft, withdrawn: string): Draft {
  const judgement = judge(draft);
  const { verdict, next } = judgement.ruling;
  if (verdict === "block") return block(draft, judgement);
  if (verdict === "allow") return allow(adopt(draft, judgement));
  return hold(moveTo(draft, "pending", redactClause(next, judgement.hide)), judgement, [withdrawn]);
}
