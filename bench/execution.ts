import { spawn } from "node:child_process";
import { once } from "node:events";
import { commitAll, Rig } from "../test/support/sandbox.ts";

// What containing, rehearsing, measuring and applying a one-file change adds to a plain spawn of the same command.

const ROUNDS = 40;
const FILES_PER_FOLDER = 25;
const COMMAND = "echo line >> src/0/0/0.ts";

async function timed(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

const quantile = (times: number[], share: number): number =>
  times.toSorted((a, b) => a - b)[Math.floor(times.length * share)] ?? Number.NaN;

async function measure(count: number): Promise<Record<string, number>> {
  const paths = Array.from({ length: count }, (_, index) => {
    const folder = Math.floor(index / FILES_PER_FOLDER);
    return `src/${Math.floor(folder / 40)}/${folder % 40}/${index}.ts`;
  });
  const rig = await Rig.make({ files: { ...Object.fromEntries(paths.map((path) => [path, "\n"])), ".env": "A=1\n" } });
  commitAll(rig.workspace);
  await once(spawn("sync"), "close");
  const contained = async (): Promise<void> => {
    const { result, held } = await rig.run(COMMAND);
    if (result.exitCode !== 0 || held?.impact.changed !== 1) throw new Error(`It failed: ${JSON.stringify(result)}`);
  };
  const first = await timed(contained);
  const [plain, held]: [number[], number[]] = [[], []];
  for (let round = 0; round < ROUNDS; round++) {
    plain.push(await timed(() => once(spawn("bash", ["--norc", "-c", COMMAND], { cwd: rig.workspace }), "close")));
    held.push(await timed(contained));
    await rig.sandbox.close();
  }
  await rig.dispose();
  const figures = {
    files: count,
    "plain p50": quantile(plain, 0.5),
    "contained p50": quantile(held, 0.5),
    "added p50": quantile(held, 0.5) - quantile(plain, 0.5),
    "contained p90": quantile(held, 0.9),
    "first run": first,
  };
  return Object.fromEntries(Object.entries(figures).map(([name, value]) => [name, Number(value.toFixed(1))]));
}

console.log("Milliseconds. The targets for `added p50` are 50, and 100 with 50,000 files.");
console.table([await measure(100), await measure(50_000)]);
