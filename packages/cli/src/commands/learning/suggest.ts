import { stringify } from "yaml";
import { type Effect, type PastProposal, sha256 } from "#protocol";
import { BUILT_IN_RULES, decide, isReplayable, type Policy, parsePolicy, questionOf } from "#rules";

/** Their target does not bound what they do, so no rule for them is narrow. */
const NEVER_SUGGESTED = /^(shell\.(opaque|sudo)|tool\.opaque|secret\.|guard\.)/;
/** An exact target with one of these would read as a pattern, or stands for text that the record does not have. */
const NOT_LITERAL = /[*?[\]{}!\\…]|redacted|^unknown$|^$/i;

interface Rule {
  id: string;
  match: Record<string, string>;
  verdict: "allow";
  lifts?: string[];
}

export interface Suggestion {
  rules: Rule[];
  /** Interruptions that these rules would have saved. */
  saved: number;
  agent: string;
  example: string;
}

interface Candidate extends Suggestion {
  /** The same rules as a policy, with which each case is decided again. */
  policy?: Policy;
}

function ruleFor(agent: string, effect: Effect, askedBy: string[]): Rule | undefined {
  const { kind, target, host } = effect;
  if (NEVER_SUGGESTED.test(kind) || NOT_LITERAL.test(target) || effect.traits?.includes("production")) return undefined;
  const program = effect.program?.split("/").at(-1);
  const match = {
    agent,
    kind,
    target,
    ...(program && { program }),
    ...(host && host !== "unknown" && { host: host.replace(/:\d+$/, "") }),
  };
  const lifts = askedBy.filter((rule) => (BUILT_IN_RULES as readonly string[]).includes(rule)).sort();
  const id = `allow-${kind.replace(".", "-")}-${sha256(JSON.stringify([match, lifts])).slice(0, 6)}`;
  return { id, match, verdict: "allow", ...(lifts.length > 0 && { lifts }) };
}

/** One rule for each effect that asked, or nothing where one of them cannot have a narrow rule. */
function rulesFor({ agent, decided: { reasons, effects } }: PastProposal): (Rule | undefined)[] {
  return [...new Set(reasons.map(({ effect }) => effect))].map((index) => {
    const effect = effects[index ?? -1];
    const askedBy = reasons.filter((reason) => reason.effect === index).map(({ rule }) => rule);
    // Where an operator's own rule, the taint of a secret or the agent itself asked, an allow rule changes nothing or too much.
    const liftable = (rule: string): boolean =>
      /^(safety|policies)\./.test(rule) ||
      (rule !== "after_secret" && (BUILT_IN_RULES as readonly string[]).includes(rule));
    return effect && askedBy.every(liftable) ? ruleFor(agent, effect, [...new Set(askedBy)]) : undefined;
  });
}

export function toYaml(rules: Rule[]): string {
  return stringify({ rules }, { lineWidth: 0 });
}

function asPolicy(rules: Rule[]): Policy | undefined {
  try {
    return parsePolicy(toYaml(rules), "suggestion");
  } catch {
    // The policy language cannot name this target or program exactly.
    return undefined;
  }
}

const matterOf = (agent: string, { kind, target }: { kind?: string; target?: string }): string =>
  JSON.stringify([agent, kind, target]);

/** Rules for what people approved at least `least` times and never refused. */
export async function suggest(
  history: AsyncIterable<PastProposal> | PastProposal[],
  least: number,
): Promise<Suggestion[]> {
  const candidates = new Map<string, Candidate>();
  const refused = new Set<string>();
  for await (const past of history) {
    const { agent, answer, decided } = past;
    if (answer === "refused") for (const effect of decided.effects) refused.add(matterOf(agent, effect));
    if (answer !== "approved" || decided.verdict !== "ask" || !isReplayable(past)) continue;
    const made = rulesFor(past);
    if (made.length === 0 || made.includes(undefined)) continue;
    const rules = [...new Map((made as Rule[]).map((rule) => [rule.id, rule])).values()];
    const key = rules
      .map(({ id }) => id)
      .sort()
      .join();
    const candidate = candidates.get(key) ?? {
      rules,
      saved: 0,
      agent,
      example: past.proposed.summary,
      policy: asPolicy(rules),
    };
    candidates.set(key, candidate);
    if (candidate.policy && decide(candidate.policy, questionOf(past)).verdict === "allow") candidate.saved++;
  }
  return [...candidates.values()]
    .filter(
      ({ saved, rules, agent }) => saved >= least && !rules.some(({ match }) => refused.has(matterOf(agent, match))),
    )
    .sort((first, second) => second.saved - first.saved)
    .map(({ policy: _policy, ...suggestion }) => suggestion);
}
