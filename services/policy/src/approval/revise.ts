import { factsOf, type ProposalDetail, type ProposalRecord } from "#bus";
import { bindingOf, type Redactor, redactClause } from "#effects";
import { describePlace, type Facts } from "#protocol";
import type { Dependencies } from "../dependencies.ts";
import { issueGrants, sendToExecutor } from "../execution.ts";
import { judge, withFacts } from "../judge.ts";
import { moveTo, type Step } from "../step.ts";
import { hold } from "./hold.ts";
import { andThen, overrule } from "./outcomes.ts";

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

/** Decides afresh on an approved or granted action whose files or place have changed. Earlier votes lapse. */
export async function revise(dependencies: Dependencies, before: ProposalRecord, facts: Facts): Promise<Step> {
  const { vault } = dependencies.proposals;
  const old = await vault.open(before.detail);
  const detail = withFacts(dependencies, before.agent, old, facts);
  const judged = await judge(dependencies, before.agent, detail);
  const why = whatChanged(old, detail, judged.hide);
  const times = (before.revised?.times ?? 0) + 1;
  const events: Step["events"] = [{ type: "revised", data: { why } }];
  if (times > MOST_REVISIONS) {
    const next = `${why} That happened ${times} times, so nothing ran. Give it files that stay as they are.`;
    return { record: moveTo(before, "cancelled", next), events };
  }
  const { approval } = before;
  const record: ProposalRecord = {
    ...before,
    detail: await vault.seal(detail),
    revised: { times, why },
    approval: approval && {
      ...approval,
      approved: undefined,
      receipts: approval.receipts.map((receipt) => ({ ...receipt, lapsed: true })),
    },
  };
  const judgement = { ...judged, ruling: { ...judged.ruling, next: `${why} ${judged.ruling.next}` } };
  const { verdict } = judgement.ruling;
  const decided = overrule({ record, events }, verdict === "allow" ? "allowed" : "blocked", judgement);
  if (verdict === "block") return decided;
  if (!record.execute) return verdict === "ask" ? hold(dependencies, decided, judgement) : decided;
  const step = await sendToExecutor(dependencies, decided, judgement);
  // The ledger issues a run permit only when the state changes.
  if (step.record.state !== before.state) return step;
  return andThen(step, { record: step.record, ...issueGrants(dependencies)(before.state, step.record) });
}

export async function reviseIfChanged(
  dependencies: Dependencies,
  record: ProposalRecord,
  facts: Facts,
): Promise<Step | undefined> {
  const detail = await dependencies.proposals.vault.open(record.detail);
  const binding = (given: Facts): string | undefined =>
    bindingOf(withFacts(dependencies, record.agent, detail, given).effects);
  const isSame = facts.failure === undefined && binding(facts) === binding(factsOf(detail));
  return isSame ? undefined : revise(dependencies, record, facts);
}
