import { readdirSync, readFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { freeBytes } from "../free-space.ts";
import { diskUsage } from "../helper.ts";
import { type Ending, overLimit, type RunLimits } from "../limits.ts";
import { orElse } from "./processes.ts";

const INTERVAL_MS = 100;
const DISK_INTERVAL_MS = 1000;

export interface Watched {
  /** The sandbox's file system, whose /proc lists its processes and no others. */
  root: string;
  /** The folders in which its writes land, and what they held before it began. */
  written: string[];
  baseBytes: number;
  limits: RunLimits;
}

/** Samples a sandbox's use of the machine, since control groups need rights that an executor seldom has. */
export function watch({ root, written, baseBytes, limits }: Watched, end: (ending: Ending) => void): () => void {
  const freeAtStart = freeFor(written);
  let nextDiskCheck = 0;
  let isWeighing = false;
  let isOver = false;
  const timer = setInterval(async () => {
    const pids = processesIn(root);
    if (pids.length > limits.processes) return end(overLimit("processes", limits));
    const memory = pids.reduce((sum, pid) => sum + memoryOf(`${root}/proc/${pid}`), 0);
    if (memory > limits.memoryBytes && !isWeighing) {
      isWeighing = true;
      // Twice, since shares grow while they are added up if processes end meanwhile.
      const isTooMuch = (await sharesIn(root)) > limits.memoryBytes && (await sharesIn(root)) > limits.memoryBytes;
      isWeighing = false;
      if (isTooMuch && !isOver) return end(overLimit("memory", limits));
    }

    // Adding up the folders is slow, so it waits until the disk as a whole has lost enough.
    if (Date.now() < nextDiskCheck || freeAtStart - freeFor(written) < limits.diskBytes / 2) return;
    nextDiskCheck = Number.POSITIVE_INFINITY;
    if ((await diskUsage(written)) - baseBytes > limits.diskBytes) end(overLimit("disk", limits));
    nextDiskCheck = Date.now() + DISK_INTERVAL_MS;
  }, INTERVAL_MS);
  return () => {
    isOver = true;
    clearInterval(timer);
  };
}

function processesIn(root: string): string[] {
  return orElse(() => readdirSync(`${root}/proc`), []).filter((name) => /^\d+$/.test(name));
}

function bytesIn(text: string, fields: RegExp): number {
  return [...text.matchAll(fields)].reduce((sum, [, kibibytes]) => sum + 1024 * Number(kibibytes), 0);
}

/** Quick, and an upper bound: a page that several processes share counts for each. */
function memoryOf(folder: string): number {
  const status = orElse(() => readFileSync(`${folder}/status`, "latin1"), "");
  return bytesIn(status, /^(?:RssAnon|RssShmem|VmSwap):\s*(\d+)/gm);
}

/** Counts each page once, for which the kernel walks them all. A process that hides its share counts in full. */
async function sharesIn(root: string): Promise<number> {
  let sum = 0;
  for (const folder of processesIn(root).map((pid) => `${root}/proc/${pid}`)) {
    const rollup = await readFile(`${folder}/smaps_rollup`, "latin1").catch(() => "");
    sum += rollup.includes("Pss_Anon:")
      ? bytesIn(rollup, /^(?:Pss_Anon|Pss_Shmem|SwapPss):\s*(\d+)/gm)
      : memoryOf(folder);
  }
  return sum;
}

function freeFor([folder = "/"]: string[]): number {
  return orElse(() => freeBytes(folder), 0);
}
