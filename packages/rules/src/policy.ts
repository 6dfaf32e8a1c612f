import { compileMatrix } from "./deciding/baseline.ts";
import { compileProtections } from "./deciding/built-in-rules.ts";
import type { Expressions, Policy, Rule } from "./deciding/model.ts";
import { compileRule } from "./deciding/rule.ts";
import { indexRules } from "./deciding/rule-index.ts";
import { type Standing, standingOf } from "./deciding/standing.ts";
import { compileWindow } from "./match/time-window.ts";
import type { Settings } from "./schema/policy.ts";

const MOST_STANDINGS_KEPT = 50_000;

/** Expressions come from the caller, so that a process which reads no policy file loads no CEL. */
export function compilePolicy(settings: Settings, hash: string, expressions: Map<string, Expressions>): Policy {
  const windows = new Map(
    Object.entries(settings.windows ?? {}).map(([name, window]) => [name, compileWindow(window)]),
  );
  const { rules = [] } = settings;
  const compile = (rule: Rule["settings"]): Rule => compileRule(rule, windows, expressions.get(rule.id));
  const standings = new Map<string, Standing>();
  return {
    hash,
    settings,
    matrix: compileMatrix(settings),
    protections: compileProtections(settings),
    rules: indexRules(rules.flatMap(({ verdict, ...rule }) => (verdict ? compile({ ...rule, verdict }) : []))),
    // A cost counts wherever its rule may apply, as a block does, whatever the rule's own verdict.
    costRules: indexRules(rules.flatMap((rule) => (rule.cost ? compile({ ...rule, verdict: "block" }) : []))),
    windows,
    standing(agent: string): Standing {
      const known = standings.get(agent);
      if (known) return known;
      if (standings.size >= MOST_STANDINGS_KEPT) standings.clear();
      const standing = standingOf(settings, agent);
      standings.set(agent, standing);
      return standing;
    },
  };
}

const HASH_OF_NO_SETTINGS = "44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a";

export const defaultPolicy = compilePolicy({}, HASH_OF_NO_SETTINGS, new Map());
