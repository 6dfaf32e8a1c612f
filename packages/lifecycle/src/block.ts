import type { Halt } from "#rules";
import { type Draft, moveTo } from "./draft.ts";
import { adopt, type Judgement, recordRuling, reword } from "./judge.ts";
import { triggerStops } from "./stops.ts";

/** Ends a proposal on a ruling of block. `preface` comes before the ruling's own advice. */
export function block(draft: Draft, judgement: Judgement, preface?: string): Draft {
  const ruled = adopt(draft, preface ? reword(judgement, { next: `${preface} ${judgement.ruling.next}` }) : judgement);
  const { agent, summary, ruling } = ruled.record;
  const blocked = moveTo(ruled, "blocked", ruling.next);
  if (judgement.question.halt || draft.record.undoes || draft.record.elevates) return blocked;
  const why = `${agent} proposed ${JSON.stringify(summary.slice(0, 200))}, which ${ruling.reasons[0]?.rule} blocks.`;
  return triggerStops(blocked, "violation", why);
}

/** Ends a proposal for a stop or a limit, whatever the rules say of it. */
export function halt(draft: Draft, { rule, message, next }: Halt): Draft {
  const ruling = { ...draft.record.ruling, verdict: "block" as const, reasons: [{ rule, message }], next };
  return moveTo(recordRuling(draft, ruling, { halted: true }), "blocked", next);
}

export function isBlocked({ record }: Draft): boolean {
  return record.state === "blocked";
}
