// Decides a recorded proposal again, by the steps that the lifecycle took: on its text, then on what was measured.
import { HIDDEN } from "#effects";
import {
  type Action,
  canonicalJson,
  type Effect,
  type Impact,
  MOST_LISTED,
  mapActions,
  type PastProposal,
  type Ruling,
} from "#protocol";
import { newsInPreview, onceRehearsed, onlyFetched } from "./after-measuring.ts";
import { decide } from "./decide.ts";
import type { Policy } from "./deciding/model.ts";
import { REQUEST_RULE } from "./elevation/request.ts";
import type { Question } from "./question.ts";

/** The executor's own grounds for asking, which no rule changes. */
const EXECUTORS_RULE = /^execution\.(?:max_rows|preview)$/;

/** Leaves out what a trusted rehearsal changes. */
const identityOf = ({ kind, risk: _risk, ...effect }: Effect): string =>
  canonicalJson({ ...effect, kind: kind.replace("shell.opaque", "shell.run") });

function grantedIn({ reasons, effects }: Ruling): Effect[] {
  return reasons.flatMap(({ rule, effect = -1 }) => (rule === "standing_grant" && effects[effect]) || []);
}

/** The question as it first stood, as far as the record tells. */
export function questionOf({ agent, time, proposed, decided }: PastProposal): Question {
  const action = mapActions(proposed.action as Action, (part) => ("content" in part ? { ...part, content: "" } : part));
  const granted = grantedIn(decided);
  return {
    agent,
    proposal: { ...proposed.narrowing, action, execute: proposed.execute, on_behalf_of: proposed.onBehalfOf },
    context: proposed.context,
    effects: decided.effects,
    now: new Date(time),
    recordedCost: decided.costRule && JSON.stringify(action).includes(HIDDEN) ? decided.cost : undefined,
    secretRead: decided.memory?.secretRead,
    tightened: decided.memory?.tightened,
    granted: (effect) => granted.includes(effect),
  };
}

/** Too large an action is recorded as clipped text, from which nothing can be decided. */
export function isReplayable({ proposed, decided, redecided }: PastProposal): boolean {
  // A stop, a limit or an elevation had the last word, and not the policy.
  const isBeyondPolicy = ({ memory, reasons, elevations }: Ruling): boolean =>
    Boolean(memory?.halted || elevations) || ["approvals.max_pending", REQUEST_RULE].includes(reasons[0]?.rule ?? "");
  return !isBeyondPolicy(decided) && !isBeyondPolicy(redecided ?? decided) && !("clipped" in proposed.action);
}

/** Only a hundred effects are recorded with an event, so the files beyond those are added to the last of their kind. */
function withAllCounted(effects: Effect[], { created, changed, renamed, deleted }: Impact): Effect[] {
  const totals = { "filesystem.delete": deleted, "filesystem.write": created + changed + renamed };
  const all = [...effects];
  for (const [kind, total] of Object.entries(totals)) {
    const listed = effects.filter((effect) => effect.kind === kind && !effect.traits?.includes("build-output"));
    const unlisted = total - listed.reduce((sum, { count = 1 }) => sum + count, 0);
    const last = listed.at(-1);
    if (last && unlisted > 0) all[all.indexOf(last)] = { ...last, count: (last.count ?? 1) + unlisted };
  }
  return all;
}

/** The measurement lists the riskiest effects, and the decision that followed it those on which it turned. */
function measuredIn({ decided, redecided, rehearsed }: PastProposal): Effect[] | undefined {
  if (!rehearsed || !(rehearsed.effects ?? redecided)) return undefined;
  const { effects: listed = [], counts } = rehearsed;
  const known = new Set([...decided.effects, ...listed].map(identityOf));
  const decisive = redecided?.effects ?? [];
  const measured = [...listed, ...decisive.filter((effect) => !known.has(identityOf(effect)))];
  const wasCut = Math.max(listed.length, decisive.length) >= MOST_LISTED.effects;
  return wasCut && counts && !counts.system ? withAllCounted(measured, counts) : measured;
}

export function redecide(policy: Policy, past: PastProposal): Ruling {
  const { decided, redecided = decided, rehearsed, askedFirst } = past;
  const question = questionOf(past);
  const first = decide(policy, question);
  if (first.verdict === "block") return first;
  const measured = measuredIn(past);
  const counts = rehearsed?.counts;
  const unlessExecutorAsked = (ruling: Ruling): Ruling => {
    const reasons = redecided.reasons.filter(({ rule }) => EXECUTORS_RULE.test(rule));
    return ruling.verdict === "allow" && reasons.length > 0 ? { ...ruling, verdict: "ask", reasons } : ruling;
  };
  if (!measured) return unlessExecutorAsked(first);

  const asks = first.verdict === "ask";
  const couldBeTried =
    decided.verdict === "ask"
      ? !askedFirst
      : Boolean(counts?.system) || !question.effects.some(({ network }) => network);
  const effects = asks && couldBeTried ? onceRehearsed(policy, question.effects) : question.effects;
  // A grant that allowed it covered all that was measured, although only so many reasons are recorded.
  const byGrant = grantedIn(redecided);
  const granted = new Set([...grantedIn(decided), ...byGrant, ...(byGrant.length > 0 ? measured : [])].map(identityOf));
  const later: Question = { ...question, effects, measured, granted: (effect) => granted.has(identityOf(effect)) };
  const second = decide(policy, later);
  if (second.verdict === "block") return second;
  if (asks) return couldBeTried ? second : first;
  const isNews = counts?.system ? newsInPreview(policy, later, second, counts).length > 0 : !onlyFetched(effects);
  return unlessExecutorAsked(isNews ? second : first);
}
