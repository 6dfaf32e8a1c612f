import { clip, type PastProposal, type Ruling, VERDICTS, type Verdict } from "#protocol";
import type { Policy } from "./deciding/model.ts";
import { isReplayable, redecide } from "./redecide.ts";

const EXAMPLES = 3;
const LONGEST_ACTION = 200;

export const NOT_REPLAYED = [
  "limits, budgets, pauses and stops, which depend on what the policy had let through before",
  "the classifier's settings (commands, trusted servers, production markers, protected branches, environment, workspace folders): effects stand as they were worked out then",
  "what an action that was never run or rehearsed would have changed",
  "approvers' edits, approval routes, timeouts, the limit on rows and anomaly responses",
  "conditions and costs on a file's content, on redacted text, or on effects beyond an action's 100 weightiest, which are only counted",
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
  /** A few that differ, or with `listed`, the first so many. */
  examples: { id: string; action: string }[];
}

export interface Replay {
  replayed: number;
  /** Proposals that a stop, a pause or a limit blocked, and those of elevations. */
  skipped: number;
  changed: number;
  before: Record<Verdict, number>;
  after: Record<Verdict, number>;
  /** Newly allowed actions come first. */
  changes: Change[];
  notReplayed: string[];
}

const rulesOf = ({ reasons }: Ruling): string => [...new Set(reasons.map(({ rule }) => rule))].sort().join(", ");

export async function replay(
  policy: Policy,
  history: AsyncIterable<PastProposal> | PastProposal[],
  listed?: number,
): Promise<Replay> {
  const tally = (): Record<Verdict, number> => ({ allow: 0, ask: 0, block: 0 });
  const totals = { replayed: 0, skipped: 0, changed: 0, before: tally(), after: tally() };
  const changes = new Map<string, Change>();
  for await (const past of history) {
    totals[isReplayable(past) ? "replayed" : "skipped"]++;
    if (!isReplayable(past)) continue;
    const [recorded, ruling] = [past.redecided ?? past.decided, redecide(policy, past)];
    const [from, to] = [recorded.verdict, ruling.verdict];
    totals.before[from]++;
    totals.after[to]++;
    if (from === to) continue;
    totals.changed++;
    const group = { from, to, rule: rulesOf(ruling), was: rulesOf(recorded), agent: past.agent };
    const key = JSON.stringify(group);
    const change = changes.get(key) ?? { ...group, count: 0, refused: 0, examples: [] };
    changes.set(key, change);
    change.count++;
    if (past.answer === "refused") change.refused++;
    const { examples } = change;
    const action = clip(past.proposed.summary, LONGEST_ACTION);
    const isWanted = listed
      ? examples.length < listed
      : examples.length < EXAMPLES && !examples.some((example) => example.action === action);
    if (isWanted) examples.push({ id: past.id, action });
  }
  return { ...totals, changes: [...changes.values()].sort(mostLenientFirst), notReplayed: NOT_REPLAYED };
}

function mostLenientFirst(first: Change, second: Change): number {
  const rank = ({ from, to }: Change): number => VERDICTS.indexOf(to) * VERDICTS.length - VERDICTS.indexOf(from);
  return rank(first) - rank(second) || second.count - first.count;
}
