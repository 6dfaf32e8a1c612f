import { rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { build } from "esbuild";
import type * as Effects from "#effects";
import { EFFECT_KINDS } from "#protocol";
import type * as Rules from "#rules";
import { NODE_BUNDLE } from "../../scripts/build/hook.ts";
import { installOnDemand } from "../../scripts/on-demand.ts";
import type { Case } from "../accuracy-score.ts";
import { ms, percentile, printRow, times } from "./report.ts";

/** V8 compiles hot code on other threads for the first seconds, and they push the timed thread off its core. */
const WARM_UP_MS = 5000;
const ROUNDS = 20;
const RIVAL_ROUNDS = 2;

type Check = (given: Case) => unknown;

function timeRound(cases: Case[], check: Check): number[] {
  return cases.map((given) => {
    const start = performance.now();
    check(given);
    return performance.now() - start;
  });
}

/** The time of every call in whole rounds, for as long as the warm-up lasts. */
function warmUp(cases: Case[], check: Check): number[] {
  const rounds: number[][] = [];
  for (const end = performance.now() + WARM_UP_MS; performance.now() < end; ) rounds.push(timeRound(cases, check));
  return rounds.flat();
}

/** The time of every call, for each check. They take turns, so that other load on the machine falls on all alike. */
function timeCalls(cases: Case[], checks: Check[], rounds: number): number[][] {
  const timed = Array.from({ length: rounds }, () => checks.map((check) => timeRound(cases, check)));
  return checks.map((_, index) => timed.flatMap((round) => round[index] ?? []));
}

type Core = typeof Effects & typeof Rules;

/** Bundled as in the product. tsx would name every closure as it is made, which no user pays for. */
async function loadCore(): Promise<Core> {
  // Below the project, where it finds its dependencies.
  const outfile = resolve("dist/bench-core.mjs");
  const stdin = { contents: 'export * from "#effects"; export * from "#rules";', resolveDir: "." };
  await build({ ...NODE_BUNDLE, stdin, outfile, format: "esm", packages: "external" });
  return import(pathToFileURL(outfile).href).finally(() => rmSync(outfile));
}

function under({ classify, classifierSettings, decide }: Core, policy: Rules.Policy): Check {
  const settings = classifierSettings(policy);
  return ({ action, context, facts }) => {
    const effects = classify(action, context, facts, settings);
    return decide(policy, { agent: "bench", proposal: { action, context }, context, effects, now: new Date() });
  };
}

/** Rules as a fleet gathers them: by path, by host or resource, by agent, and some with a condition. */
function policyOf({ parsePolicy }: Core, count: number): Rules.Policy {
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
  const core = await loadCore();
  const [ourCheck, theirCheck] = [under(core, core.defaultPolicy), await rivalCheck()];
  const early = warmUp(cases, ourCheck).slice(0, 10_000);
  const ours = timeCalls(cases, [ourCheck], ROUNDS).flat();
  const [p50, p99] = [percentile(ours, 0.5), percentile(ours, 0.99)];
  warmUp(cases, theirCheck);
  const rival = percentile(timeCalls(cases, [theirCheck], RIVAL_ROUNDS).flat(), 0.5);
  printRow({
    work: `Classify and decide, ${cases.length} commands`,
    figure: `p50 ${ms(p50)}, p99 ${ms(p99)} (the first ${early.length} calls: ${ms(percentile(early, 0.5))}, ${ms(percentile(early, 0.99))})`,
    baseline: `cc-safety-net's p50 ${ms(rival)}`,
    outcome: `${times(rival / p50)} faster (target: 20×, and p99 under 1 ms)`,
    isMet: rival / p50 >= 20 && p99 < 1,
  });

  const withRules = [10, 1000].map((count) => under(core, policyOf(core, count)));
  warmUp(cases, (given) => withRules.map((check) => check(given)));
  const [few = 0, many = 0] = timeCalls(cases, withRules, ROUNDS).map((calls) => percentile(calls, 0.5));
  printRow({
    work: "The same with 1,000 rules",
    figure: `p50 ${ms(many)}`,
    baseline: `${ms(few)} with 10`,
    outcome: `${times(many / few)} (target: 2× at most)`,
    isMet: many / few <= 2,
  });
}
