import { type Action, mapActions, type PastProposal, type Ruling, VERDICTS, type Verdict } from "#protocol";
import { decide } from "./decide.ts";
import type { Policy } from "./deciding/model.ts";
import type { Question } from "./question.ts";

const EXAMPLES = 3;

export const NOT_REPLAYED = [
  "limits, budgets, pauses and stops, which depend on what the policy had let through before",
  "the classifier's settings (commands, trusted servers, production markers, protected branches, environment, workspace folders): effects stand as they were worked out then",
  "rehearsals, approval routes, timeouts and anomaly responses",
  "conditions on a file's content, on redacted text, or on effects beyond an action's 100 weightiest",
];

export interface Change {
  from: Verdict;
  to: Verdict;
  /** The rules that would decide, and those that did. */
  rule: string;
  was: string;
  agent: string;
  count: number;
  /** How many of these a person refused when asked. */
  refused: number;
  examples: { id: string; action: string }[];
}

export interface Replay {
  replayed: number;
  /** Proposals that a stop, a pause or a limit blocked. */
  skipped: number;
  changed: number;
  before: Record<Verdict, number>;
  after: Record<Verdict, number>;
  /** Newly allowed actions come first. */
  changes: Change[];
  notReplayed: string[];
}

/** The question as it stood then, as far as the record tells. */
export function questionOf({ agent, time, proposed, decided }: PastProposal): Question {
  const action = mapActions(proposed.action as Action, (part) => ("content" in part ? { ...part, content: "" } : part));
  const grantedAt = new Set(
    decided.reasons.filter(({ rule }) => rule === "standing_grant").map(({ effect }) => effect),
  );
  return {
    agent,
    proposal: { ...proposed.narrowing, action, execute: proposed.execute, on_behalf_of: proposed.onBehalfOf },
    context: proposed.context,
    effects: decided.effects,
    now: new Date(time),
    secretRead: decided.memory?.secretRead,
    tightened: decided.memory?.tightened,
    granted: (effect) => grantedAt.has(decided.effects.indexOf(effect)),
  };
}

/** Too large an action is recorded as clipped text, from which nothing can be decided. */
export function isReplayable({ proposed, decided }: PastProposal): boolean {
  return !decided.memory?.halted && !("clipped" in proposed.action);
}

const rulesOf = ({ reasons }: Ruling): string => [...new Set(reasons.map(({ rule }) => rule))].sort().join(", ");

export async function replay(policy: Policy, history: AsyncIterable<PastProposal> | PastProposal[]): Promise<Replay> {
  const tally = (): Record<Verdict, number> => ({ allow: 0, ask: 0, block: 0 });
  const totals = { replayed: 0, skipped: 0, changed: 0, before: tally(), after: tally() };
  const changes = new Map<string, Change>();
  for await (const past of history) {
    totals[isReplayable(past) ? "replayed" : "skipped"]++;
    if (!isReplayable(past)) continue;
    const ruling = decide(policy, questionOf(past));
    const [from, to] = [past.decided.verdict, ruling.verdict];
    totals.before[from]++;
    totals.after[to]++;
    if (from === to) continue;
    totals.changed++;
    const group = { from, to, rule: rulesOf(ruling), was: rulesOf(past.decided), agent: past.agent };
    const key = JSON.stringify(group);
    const change = changes.get(key) ?? { ...group, count: 0, refused: 0, examples: [] };
    changes.set(key, change);
    change.count++;
    if (past.answer === "refused") change.refused++;
    const action = past.proposed.summary;
    if (change.examples.length < EXAMPLES && !change.examples.some((example) => example.action === action)) {
      change.examples.push({ id: past.id, action });
    }
  }
  return { ...totals, changes: [...changes.values()].sort(mostLenientFirst), notReplayed: NOT_REPLAYED };
}

function mostLenientFirst(first: Change, second: Change): number {
  const rank = ({ from, to }: Change): number => VERDICTS.indexOf(to) * VERDICTS.length - VERDICTS.indexOf(from);
  return rank(first) - rank(second) || second.count - first.count;
}
