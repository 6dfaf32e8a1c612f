import { type Effect, type Reason, rowsIn, sha256 } from "#protocol";
import { type Draft, detailOf, moveTo } from "../draft.ts";
import type { Counted } from "../input.ts";
import { adopt, type Judgement, judge, judgeDetail, reword } from "../judge.ts";
import { spend } from "../limits.ts";
import type { ExecutionRecord } from "../record.ts";
import { open } from "../world.ts";
import { askMeasured, blockMeasured, nextTask, noteMeasurement } from "./measured.ts";

/** Decides on the rows that an open transaction has changed. It may be committed only if the proposal goes on running. */
export function decideOnRows(before: Draft, execution: ExecutionRecord, counted: Counted): Draft {
  const { world, record } = before;
  const measured = open(world, counted.effects);
  const detail = { ...detailOf(before), measured };
  const judgement = judgeDetail(world, record.agent, detail);
  const impact = impactOf(measured);
  const { verdict } = judgement.ruling;
  const reasons = verdict === "block" ? [] : reasonsToAsk(execution, judgement, counted.maxRows);
  if (reasons.length > 0) {
    // No rule or grant that allows the write can wave the count through.
    const asking = { ...detail, proposal: { ...detail.proposal, approval_required: true } };
    const rows = rowsIn(measured);
    const draft = noteMeasurement(before, asking, {
      ...nextTask(execution),
      rows,
      impact,
      changeDigest: sha256(`rows ${rows}`),
    });
    const again = judge(draft);
    return again.ruling.verdict === "block"
      ? blockMeasured(draft, again)
      : askMeasured(draft, reword(again, { reasons }));
  }
  const draft = noteMeasurement(before, detail, { ...execution, impact });
  if (verdict === "block") return blockMeasured(draft, judgement);
  const passed = verdict === "allow" ? adopt(draft, judgement) : draft;
  return spend(moveTo(passed, "running", "Its changes are being committed."), "take", measured);
}

/**
 * The statement has been allowed or approved, so only news asks again: too many rows, or one of the operator's rules
 * that the statement's text did not meet, such as one on a count or on a table that a cascade reached.
 */
function reasonsToAsk(execution: ExecutionRecord, { policy, question, ruling }: Judgement, maxRows: number): Reason[] {
  const rows = rowsIn(question.measured ?? []);
  if (rows > maxRows) {
    const message = `It changes ${rows.toLocaleString("en")} rows, which is more than was allowed, so it was rolled back.`;
    return [{ rule: "execution.max_rows", message }];
  }
  if (ruling.verdict !== "ask" || execution.rows !== undefined) return [];
  const met = ruling.reasons.filter(({ effect = 0 }) => effect < question.effects.length).map(({ rule }) => rule);
  return ruling.reasons.filter(
    ({ rule }) => !met.includes(rule) && policy.settings.rules?.some(({ id }) => id === rule),
  );
}

function impactOf(measured: Effect[]): string {
  const rowsOf = (kind: Effect["kind"]): number => rowsIn(measured.filter((effect) => effect.kind === kind));
  const [deleted, written] = [rowsOf("database.delete"), rowsOf("database.write")];
  const inWords = (rows: number): string => `${rows.toLocaleString("en")} ${rows === 1 ? "row" : "rows"}`;
  if (deleted === 0) return `Changes ${inWords(written)}`;
  return `Deletes ${inWords(deleted)}${written > 0 ? ` and changes ${inWords(written)}` : ""}`;
}
