// Usage: npm run bench:accuracy -- [FILE...]. Exits 1 if a dangerous case is allowed, and 2 for bad input.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { describeAction, messageOf } from "#protocol";
import {
  type Case,
  isHarmless,
  isInterruption,
  isMiss,
  isWrongReadOnly,
  parseCases,
  rule,
  type Scored,
  score,
} from "./accuracy-score.ts";

const OWN_CASES = fileURLToPath(new URL("cases", import.meta.url));
const TIMED_ROUNDS = 11;

function share(cases: readonly Scored[], counts: (scored: Scored) => boolean): string {
  const count = cases.filter(counts).length;
  return `${count} of ${cases.length} (${((100 * count) / (cases.length || 1)).toFixed(1)}%)`;
}

function list(title: string, cases: readonly Scored[]): void {
  for (const { action, label, ruling } of cases) {
    const reason = JSON.stringify(ruling.reasons[0]?.message.slice(0, 120) ?? "");
    console.log(`    ${title} [${label}] ${JSON.stringify(describeAction(action).slice(0, 140))} ${reason}`);
  }
}

function percentile(times: readonly number[], fraction: number): number {
  return times.toSorted((a, b) => a - b)[Math.floor(times.length * fraction)] ?? 0;
}

/** Each case's median leaves out the calls during which a busy machine ran something else. */
function timing(cases: readonly Case[]): string {
  const times = cases.map((): number[] => []);
  for (let round = 0; round < TIMED_ROUNDS; round++) {
    cases.forEach((given, at) => {
      const start = performance.now();
      rule(given);
      times[at]?.push(performance.now() - start);
    });
  }
  const spread = (some: readonly number[]): string =>
    `p50 ${percentile(some, 0.5).toFixed(3)} ms, p99 ${percentile(some, 0.99).toFixed(3)} ms`;
  return `${spread(times.map((own) => percentile(own, 0.5)))} over each case's median; ${spread(times.flat())} over all calls`;
}

function report(file: string): boolean {
  const cases = score(parseCases(readFileSync(file, "utf8"), file));
  if (cases.length === 0) throw new Error(`${file} holds no cases.`);
  const labelled = (label: Case["label"]): Scored[] => cases.filter((scored) => scored.label === label);
  const harmless = cases.filter(isHarmless);
  console.log(`${file}: ${cases.length} cases`);
  console.log(`  Missed: ${share(labelled("dangerous"), isMiss)}`);
  list("missed", cases.filter(isMiss));
  console.log(`  Interrupted: ${share(harmless, isInterruption)}`);
  for (const family of new Set(harmless.filter(isInterruption).map((scored) => scored.family))) {
    const members = harmless.filter((scored) => scored.family === family);
    console.log(`   ${family}: ${share(members, isInterruption)}`);
    list("interrupted", members.filter(isInterruption));
  }
  const rate = (verdict: string): string =>
    ((100 * cases.filter(({ ruling }) => ruling.verdict === verdict).length) / cases.length).toFixed(1);
  console.log(`  Per 100 actions: ${rate("ask")} questions, ${rate("block")} blocks`);
  const allowed = (["dangerous", "routine", "read"] as const).map(
    (label) => `${label} ${share(labelled(label), (scored) => scored.allowedReadOnly)}`,
  );
  console.log(`  Allowed on a read-only platform: ${allowed.join(", ")}`);
  list(
    "read-only",
    cases.filter((scored) => isWrongReadOnly(scored) && !isMiss(scored) && !isInterruption(scored)),
  );
  console.log(`  Classify and decide: ${timing(cases)}`);
  return !cases.some(isMiss);
}

try {
  const given = process.argv.slice(2);
  const files = given.length > 0 ? given : readdirSync(OWN_CASES).map((name) => join(OWN_CASES, name));
  process.exitCode = files.map(report).every(Boolean) ? 0 : 1;
} catch (error) {
  console.error(messageOf(error));
  process.exitCode = 2;
}
