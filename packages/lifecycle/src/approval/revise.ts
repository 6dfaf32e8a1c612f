import { bindingOf, type Redactor, redactClause } from "#effects";
import { describePlace, type Facts, isFinal } from "#protocol";
import { block, halt } from "../block.ts";
import { dispatch } from "../dispatch.ts";
import { amend, type Draft, detailOf, emit, moveTo, withDetail } from "../draft.ts";
import { ELEVATION_ENDED, hasLostElevation } from "../elevation/in-force.ts";
import { isCurrent } from "../execution/task.ts";
import type { InputOf } from "../input.ts";
import { adopt, judgeDetail, reword, withFacts } from "../judge.ts";
import { factsOf, type ProposalDetail } from "../record.ts";

const MOST_REVISIONS = 5;
const MOST_NAMED = 3;

function digestsOf(detail: ProposalDetail): Map<string, string> {
  const files = Object.values(factsOf(detail).instructions ?? {}).flat();
  return new Map(files.map(({ path, digest }) => [path, digest]));
}

function whatChanged(before: ProposalDetail, now: ProposalDetail, hide: Redactor): string {
  if (factsOf(now).failure !== undefined) return "Its files and place could not be checked again.";
  const [old, fresh] = [digestsOf(before), digestsOf(now)];
  const paths = [...new Set([...old.keys(), ...fresh.keys()])].filter((path) => old.get(path) !== fresh.get(path));
  const more = paths.length > MOST_NAMED ? ` and ${paths.length - MOST_NAMED} more` : "";
  if (paths.length > 0)
    return redactClause(`Changed since it was approved: ${paths.slice(0, MOST_NAMED).join(", ")}${more}.`, hide);
  const known = new Set(before.effects.map(({ place }) => describePlace(place)));
  const place = now.effects.map((effect) => describePlace(effect.place)).find((each) => each && !known.has(each));
  return redactClause(`It would now act ${place ? `on ${place}` : "elsewhere than was approved"}.`, hide);
}

/** An approval, or a standing grant, holds only for the files and the place that were shown. */
export function recheck(draft: Draft, { facts, permit }: InputOf<"recheck">): Draft | undefined {
  const { world, record } = draft;
  if (permit) return isCurrent(record, permit) && record.execution.task === "run" ? revise(draft, facts) : undefined;
  if (record.execute || record.state !== "approved") return undefined;
  if (hasLostElevation(draft)) return halt(draft, ELEVATION_ENDED);
  const detail = detailOf(draft);
  const binding = (given: Facts): string | undefined =>
    bindingOf(withFacts(world, record.agent, detail, given).effects);
  return facts.failure === undefined && binding(facts) === binding(factsOf(detail)) ? undefined : revise(draft, facts);
}

/** Lets every vote lapse, since it was for something else. An action that keeps changing is ended. */
export function lapse(before: Draft, why: string): Draft {
  const { record } = before;
  const times = (record.revised?.times ?? 0) + 1;
  const noted = emit(before, { type: "revised", data: { why } });
  if (times > MOST_REVISIONS) {
    const next = `${why} That happened ${times} times, so nothing ran. Give it files and targets that stay as they are.`;
    return moveTo(noted, "cancelled", next);
  }
  const approval = record.approval && {
    ...record.approval,
    approved: undefined,
    receipts: record.approval.receipts.map((receipt) => ({ ...receipt, lapsed: true })),
  };
  return amend(noted, { revised: { times, why }, approval });
}

/** Decides afresh on an action whose files or place have changed. */
function revise(before: Draft, facts: Facts): Draft {
  const { world, record } = before;
  const detail = withFacts(world, record.agent, detailOf(before), facts);
  const judged = judgeDetail(world, record.agent, detail);
  const why = whatChanged(detailOf(before), detail, judged.hide);
  const lapsed = lapse(before, why);
  if (isFinal(lapsed.record.state)) return lapsed;
  const draft = withDetail(lapsed, detail);
  const judgement = reword(judged, { next: `${why} ${judged.ruling.next}` });
  return judgement.ruling.verdict === "block" ? block(draft, judgement) : dispatch(adopt(draft, judgement), judgement);
}
