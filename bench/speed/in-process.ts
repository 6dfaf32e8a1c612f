import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { classify } from "#effects";
import { EFFECT_KINDS } from "#protocol";
import { classifierSettings, decide, defaultPolicy, type Policy, parsePolicy } from "#rules";
import { installOnDemand } from "../../scripts/on-demand.ts";
import type { Case } from "../accuracy-score.ts";
import { ms, percentile, printRow, times } from "./report.ts";

const ROUNDS = 10;
const RIVAL_ROUNDS = 2;

type Check = (given: Case) => unknown;

/** Every call is timed, after one round to warm up. */
function timeCalls(cases: Case[], check: Check, rounds: number): number[] {
  for (const given of cases) check(given);
  return Array.from({ length: rounds }).flatMap(() =>
    cases.map((given) => {
      const start = performance.now();
      check(given);
      return performance.now() - start;
    }),
  );
}

function under(policy: Policy): Check {
  const settings = classifierSettings(policy);
  return ({ action, context, facts }) => {
    const effects = classify(action, context, facts, settings);
    return decide(policy, { agent: "bench", proposal: { action, context }, context, effects, now: new Date() });
  };
}

/** Rules as a fleet gathers them: by path, by host or resource, by agent, and some with a condition. */
function policyOf(count: number): Policy {
  const rules = Array.from({ length: count }, (_, index) => {
    const kind = EFFECT_KINDS[index % (EFFECT_KINDS.length - 1)];
    const match = [
      { kind: "filesystem.*", target: `services/team${index}/**` },
      { kind, target: `**/*.ext${index}` },
      { kind, agent: `agent${index}` },
      { kind, target: `*resource${index}*` },
    ][index % 4];
    const when = index % 5 === 0 ? 'effect.risk != "safe"' : undefined;
    return { id: `rule${index}`, match, when, verdict: "ask" };
  });
  return parsePolicy(JSON.stringify({ rules }), "bench.json");
}

async function rivalCheck(): Promise<Check> {
  // Its package exports only to `import`, which looks from the importing file's own folder.
  const entry = join(installOnDemand({ "cc-safety-net": "2.4.5" }), "api.mjs");
  writeFileSync(entry, 'export * from "cc-safety-net/api";');
  const { checkCommand } = await import(pathToFileURL(entry).href);
  return ({ action }) => action.kind === "shell" && checkCommand({ command: action.command, cwd: process.cwd() });
}

export async function benchInProcess(all: Case[]): Promise<void> {
  const cases = all.filter(({ action }) => action.kind === "shell");
  const ours = timeCalls(cases, under(defaultPolicy), ROUNDS);
  const [p50, p99] = [percentile(ours, 0.5), percentile(ours, 0.99)];
  const rival = percentile(timeCalls(cases, await rivalCheck(), RIVAL_ROUNDS), 0.5);
  printRow({
    work: `Classify and decide, ${cases.length} commands`,
    figure: `p50 ${ms(p50)}, p99 ${ms(p99)}`,
    baseline: `cc-safety-net's p50 ${ms(rival)}`,
    outcome: `${times(rival / p50)} faster (target: 20×, and p99 under 1 ms)`,
    isMet: rival / p50 >= 20 && p99 < 1,
  });

  const [few = 0, many = 0] = [10, 1000].map((count) =>
    percentile(timeCalls(cases, under(policyOf(count)), ROUNDS), 0.5),
  );
  printRow({
    work: "The same with 1,000 rules",
    figure: `p50 ${ms(many)}`,
    baseline: `${ms(few)} with 10`,
    outcome: `${times(many / few)} (target: 2× at most)`,
    isMet: many / few <= 2,
  });
}
