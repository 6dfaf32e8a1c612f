import { spawn } from "node:child_process";
import { once } from "node:events";
import { commitAll, Rig } from "../test/support/sandbox.ts";

// What containing, rehearsing, measuring and applying a one-file change adds to a plain spawn of the same command.

const ROUNDS = 40;
const FILES_PER_FOLDER = 25;
const CHANGES: Record<string, (round: string) => string> = {
  edit: () => "echo line >> src/0/0/0.ts",
  create: (round) => `echo line > src/0/0/new-${round}.ts`,
  // Code that was not read gets a gate.
  script: () => "bash edit.sh",
};

async function timed(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

const quantile = (times: number[], share: number): number =>
  times.toSorted((a, b) => a - b)[Math.floor(times.length * share)] ?? Number.NaN;

function repository(count: number): Record<string, string> {
  const paths = Array.from({ length: count }, (_, index) => {
    const folder = Math.floor(index / FILES_PER_FOLDER);
    return `src/${Math.floor(folder / 40)}/${folder % 40}/${index}.ts`;
  });
  return Object.fromEntries([...paths, ".env"].map((path) => [path, "\n"]));
}

async function measure(rig: Rig, command: (round: string) => string): Promise<Record<string, number>> {
  const contained = async (round: string): Promise<void> => {
    const { result, held } = await rig.run(command(round));
    if (result.exitCode !== 0 || held?.list.files.length !== 1) throw new Error(`It failed: ${JSON.stringify(result)}`);
  };
  const direct = (round: string): Promise<unknown> =>
    once(spawn("bash", ["--norc", "-c", command(round)], { cwd: rig.workspace }), "close");
  const first = await timed(() => contained("first"));
  const [plain, held]: [number[], number[]] = [[], []];
  for (let round = 0; round < ROUNDS; round++) {
    plain.push(await timed(() => direct(`plain-${round}`)));
    held.push(await timed(() => contained(`held-${round}`)));
    await rig.sandbox.close();
  }
  const figures = {
    "plain p50": quantile(plain, 0.5),
    "contained p50": quantile(held, 0.5),
    "added p50": quantile(held, 0.5) - quantile(plain, 0.5),
    "contained p90": quantile(held, 0.9),
    "first run": first,
  };
  return Object.fromEntries(Object.entries(figures).map(([name, value]) => [name, Number(value.toFixed(1))]));
}

const rows: Record<string, Record<string, number>> = {};
for (const count of [100, 50_000]) {
  const rig = await Rig.make({ files: { ...repository(count), "edit.sh": "echo line >> src/0/0/0.ts\n" } });
  commitAll(rig.workspace);
  await once(spawn("sync", ["-f", rig.workspace]), "close");
  for (const [name, command] of Object.entries(CHANGES)) rows[`${name}, ${count} files`] = await measure(rig, command);
  await rig.dispose();
}
console.log("Milliseconds. The targets for `added p50` are 50, and 100 with 50,000 files.");
console.table(rows);
