import { redactClause } from "#effects";
import { type ChangedItem, canonicalJson, isFinal, type Reason, rowsIn } from "#protocol";
import { newsInPreview } from "#rules";
import { hold } from "../approval/hold.ts";
import { lapse } from "../approval/revise.ts";
import { block, halt } from "../block.ts";
import { amend, type Draft, detailOf, moveTo, order, withDetail } from "../draft.ts";
import { ELEVATION_ENDED, hasLostElevation } from "../elevation/in-force.ts";
import type { Held, Previewed } from "../input.ts";
import { adopt, type Judgement, judge, judgeDetail, reword } from "../judge.ts";
import { spend } from "../limits.ts";
import { allow } from "../proceed.ts";
import type { ExecutionRecord, ProposalDetail } from "../record.ts";
import { open } from "../world.ts";
import { askMeasured, blockMeasured, nextTask, noteMeasurement } from "./measured.ts";
import { discardHeld } from "./task.ts";

const MOST_NAMED = 5;

const needingPerson = (detail: ProposalDetail): ProposalDetail => ({
  ...detail,
  proposal: { ...detail.proposal, approval_required: true },
});

/** Decides on what an action would change in a remote system. A run may make the change only if it goes on running. */
export function decideOnPreview(
  before: Draft,
  execution: ExecutionRecord,
  { preview, maxRows, run }: Previewed & { run: string },
): Draft {
  const { world, record } = before;
  const measured = open(world, preview.effects);
  const detail = { ...detailOf(before), measured };
  const { digest: changeDigest, impact: counts, changes } = preview;
  const shown = { ...execution, changeDigest, impact: counts.summary, counts, changes, unmeasured: undefined };
  const putToPeople = (from: Draft, asked: ProposalDetail, reasons?: Reason[]): Draft => {
    const next = { ...nextTask(shown), impact: shown.impact, task: "run", changeSet: run } as const;
    const draft = noteMeasurement(order(from, ...discardHeld(execution)), asked, next);
    const judgement = judge(draft);
    if (judgement.ruling.verdict === "block") return blockMeasured(draft, judgement);
    if (judgement.ruling.verdict === "allow") return allow(adopt(draft, judgement));
    return askMeasured(draft, withNews(judgement, from, before, reasons));
  };
  if (execution.task === "rehearse") return putToPeople(before, detail);
  // The remote change is yet to be made, and what let it go ahead is gone.
  if (hasLostElevation(before)) return halt(before, ELEVATION_ENDED);
  const wasShown = record.approval?.approved && execution.changeDigest !== undefined;
  if (wasShown && execution.changeDigest !== changeDigest) {
    const lapsed = lapse(before, whatMoved(before, execution, preview));
    return isFinal(lapsed.record.state) ? lapsed : putToPeople(lapsed, detail);
  }
  const judgement = judgeDetail(world, record.agent, detail);
  const { verdict } = judgement.ruling;
  const reasons = wasShown || verdict === "block" ? [] : reasonsToAsk(judgement, preview, maxRows);
  // No rule or grant that allows the action can wave these through.
  if (reasons.length > 0) return putToPeople(before, needingPerson(detail), reasons);
  const draft = noteMeasurement(before, detail, shown);
  if (verdict === "block") return blockMeasured(draft, judgement);
  const passed = verdict === "allow" ? adopt(draft, judgement) : draft;
  return spend(moveTo(passed, "running", "Its changes are being made."), "take", measured);
}

/** Puts an action to people without a preview, which is never a reason to let it through. */
export function askUnpreviewed(before: Draft, execution: ExecutionRecord, unmeasured: string): Draft {
  const wasShown = execution.task === "run" && before.record.approval?.approved;
  const lapsed = wasShown ? lapse(before, `It can no longer be checked against its preview. ${unmeasured}`) : before;
  if (isFinal(lapsed.record.state)) return lapsed;
  const { pool, workspace, serial, startedAt } = nextTask(execution);
  const next = { pool, workspace, serial, startedAt, task: "run", unmeasured } as const;
  const assigned = order(amend(lapsed, { execution: next }), ...discardHeld(execution));
  // What it changes could not be counted, so no rule or grant that allows it stands in for a person.
  const detail = detailOf(assigned);
  const draft =
    execution.task === "run" ? withDetail(assigned, needingPerson({ ...detail, measured: undefined })) : assigned;
  const judgement = judge(draft);
  if (judgement.ruling.verdict === "block") return block(draft, judgement);
  if (judgement.ruling.verdict === "allow") return allow(adopt(draft, judgement));
  const reasons = [{ rule: "execution.preview", message: "What it would change could not be measured." }];
  const worded = withNews(judgement, lapsed, before, execution.task === "run" && !wasShown ? reasons : undefined);
  return hold(adopt(draft, worded), worded);
}

function withNews(judgement: Judgement, { record: { revised } }: Draft, before: Draft, reasons?: Reason[]): Judgement {
  const { ruling } = judgement;
  const next = revised && revised !== before.record.revised ? `${revised.why} ${ruling.next}` : ruling.next;
  // The preview lists each item, so a rule that the action's text has met need not speak of them all again.
  const isPredicted = ({ effect = 0 }: Reason): boolean => effect < judgement.question.effects.length;
  const met = ruling.reasons.filter(isPredicted).map(({ rule }) => rule);
  return reword(judgement, {
    next,
    reasons: reasons ?? ruling.reasons.filter((each) => isPredicted(each) || !met.includes(each.rule)),
  });
}

function whatMoved({ world }: Draft, { impact = "", changes }: ExecutionRecord, now: Held): string {
  const byName = (items: ChangedItem[] = []): Map<string, string> =>
    new Map(items.map((item) => [item.path, canonicalJson(item)]));
  const [old, fresh] = [byName(changes && open(world, changes).remote), byName(open(world, now.changes).remote)];
  const names = [...new Set([...fresh.keys(), ...old.keys()])]
    .filter((name) => old.get(name) !== fresh.get(name))
    .map((name) => `${name}${old.has(name) ? "" : " (new)"}${fresh.has(name) ? "" : " (no longer)"}`);
  const more = names.length > MOST_NAMED ? ` and ${names.length - MOST_NAMED} more` : "";
  const where = names.length > 0 ? `: ${names.slice(0, MOST_NAMED).join(", ")}${more}` : "";
  const then = impact === now.impact.summary ? "" : ` It was approved as: ${impact}.`;
  return redactClause(`What it would change is not what was approved${where}.${then}`);
}

/** The action has been allowed, or approved unseen, so only news asks again. */
function reasonsToAsk({ policy, question, ruling }: Judgement, { impact }: Held, maxRows = Infinity): Reason[] {
  const rows = rowsIn(question.measured ?? []);
  if (rows > maxRows) {
    const message = `It changes ${rows.toLocaleString("en")} rows, which is more than was allowed, so it was rolled back.`;
    return [{ rule: "execution.max_rows", message }];
  }
  return newsInPreview(policy, question, ruling, impact);
}
