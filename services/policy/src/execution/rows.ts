import type { Counted } from "#bus";
import { type Effect, type Reason, sha256 } from "#protocol";
import { rowsIn } from "#sandbox";
import { spend } from "../controls/limits.ts";
import type { Dependencies } from "../dependencies.ts";
import { type Judgement, judge } from "../judge.ts";
import { moveTo, type Step } from "../step.ts";
import type { Executed } from "./grants.ts";
import { ask, blocked, decided, measuredStep, remeasure } from "./measured.ts";

/** Decides on the rows that an open transaction has changed. It may be committed only if the proposal goes on running. */
export async function decideOnRows(dependencies: Dependencies, record: Executed, counted: Counted): Promise<Step> {
  const { vault } = dependencies.proposals;
  const [before, measured] = await Promise.all([vault.open(record.detail), vault.open(counted.effects)]);
  const detail = { ...before, measured };
  const judgement = await judge(dependencies, record.agent, detail);
  const impact = impactOf(measured);
  const { verdict } = judgement.ruling;
  const reasons = verdict === "block" ? [] : reasonsToAsk(record, judgement, counted.maxRows);
  if (reasons.length > 0) {
    // No rule or grant that allows the write can wave the count through.
    const asking = { ...detail, proposal: { ...before.proposal, approval_required: true } };
    const rows = rowsIn(measured);
    const measurement = { rows, impact, changeDigest: sha256(`rows ${rows}`) };
    const { step, judgement: again } = await remeasure(dependencies, record, asking, measurement);
    if (again.ruling.verdict === "block") return blocked(step, again);
    return ask(dependencies, step, { ...again, ruling: { ...again.ruling, reasons } });
  }
  const step = await measuredStep(dependencies, record, detail, { impact });
  if (verdict === "block") return blocked(step, judgement);
  const passed = verdict === "allow" ? decided(step, judgement) : step;
  const committing = { ...passed, record: moveTo(passed.record, "running", "Its changes are being committed.") };
  return spend(dependencies, committing, judgement, "take");
}

/**
 * The statement has been allowed or approved, so only news asks again: too many rows, or one of the operator's rules
 * that the statement's text did not meet, such as one on a count or on a table that a cascade reached.
 */
function reasonsToAsk({ execution }: Executed, { policy, question, ruling }: Judgement, maxRows: number): Reason[] {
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
