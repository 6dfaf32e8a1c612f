// State that records real resources is not held like other changes. It reaches the workspace however the run ends.
import { createReadStream, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import { readablePath } from "../changes/change.ts";
import type { Layer } from "../changes/layer.ts";
import { textOf } from "../gate/machine.ts";
import { resolved, SETTLED_MS, statIfThere } from "../paths.ts";
import { TERRAFORM } from "./access.ts";

const NOTE = "terraform.json";
const HEAD_BYTES = 512;
const GRACE_MS = 30_000;
const LOOK_MS = 10;

const noteSchema = z.object({
  workspace: z.string(),
  startedAt: z.number(),
  folders: z.array(z.object({ written: z.string(), real: z.string() })),
});

export interface KeptState {
  /** The state files that the run wrote, by their path in the workspace. */
  paths: string[];
  notes: string[];
}

/** Written before the run starts, so that its state can be found after a crash too. */
export function noteStateRun(stage: string, workspace: string, layers: Layer[], startedAt: number): void {
  const folders = layers.map(({ written, real }) => ({ written: readablePath(written), real: readablePath(real) }));
  writeFileSync(join(stage, `${NOTE}.draft`), JSON.stringify({ workspace, startedAt, folders }), { flush: true });
  renameSync(join(stage, `${NOTE}.draft`), join(stage, NOTE));
}

export function stateRunIn(stage: string): z.infer<typeof noteSchema> | undefined {
  const text = textOf(join(stage, NOTE));
  return text ? noteSchema.parse(JSON.parse(text)) : undefined;
}

/** By content, since a backend may give its state any name. */
async function statesIn(folder: string, since: number, below = ""): Promise<string[]> {
  const found: string[] = [];
  for (const entry of readdirSync(folder + below, { withFileTypes: true })) {
    const path = `${below}/${entry.name}`;
    if (entry.isDirectory() && !/^(?:\.git|\.terraform|node_modules)$/.test(entry.name))
      found.push(...(await statesIn(folder, since, path)));
    if (!entry.isFile() || (statIfThere(folder + path)?.mtimeMs ?? 0) < since - SETTLED_MS) continue;
    const head = await buffer(createReadStream(folder + path, { end: HEAD_BYTES }));
    if (/^\s*\{[\s\S]*"serial":[\s\S]*"lineage":/.test(head.toString())) found.push(path);
  }
  return found;
}

function isWhole(content: Buffer): boolean {
  try {
    JSON.parse(content.toString());
    return true;
  } catch {
    return false;
  }
}

function makeFolder(written: string, real: string): void {
  if (statIfThere(real)) return;
  makeFolder(dirname(written), dirname(real));
  mkdirSync(real, { mode: statIfThere(written)?.mode });
}

/** Copies the state that a run has written into the workspace. One that cannot take the old one's place goes beside it. */
export async function keepState(stage: string): Promise<KeptState> {
  const kept: KeptState = { paths: [], notes: [] };
  const { startedAt = 0, folders = [] } = stateRunIn(stage) ?? {};
  for (const { written, real } of folders) {
    for (const path of await statesIn(written, startedAt)) {
      const content = readFileSync(written + path);
      makeFolder(dirname(written + path), dirname(real + path));
      const old = statIfThere(real + path);
      kept.paths.push(real + path);
      if (old?.isFile() && readFileSync(real + path).equals(content)) continue;
      const isPlace = resolved(dirname(real + path)) === dirname(real + path);
      const bar =
        (!isWhole(content) && "was cut off while it was being written") ||
        ((!isPlace || (old && old.ctimeMs > startedAt)) && "was changed by someone else meanwhile");
      const beside = join(isPlace ? dirname(real + path) : real, `${basename(stage).slice(0, 8)}.${basename(path)}`);
      const target = bar ? beside : real + path;
      const draft = join(dirname(target), `.${basename(stage)}.tfstate`);
      writeFileSync(draft, content, { mode: old?.mode ?? 0o600, flush: true });
      renameSync(draft, target);
      if (bar)
        kept.notes.push(
          `The state ${real + path} ${bar}, so this run's is in ${target}. Reconcile them before the next apply.`,
        );
    }
  }
  rmSync(join(stage, NOTE), { force: true });
  return kept;
}

/** Terraform writes what it has made only now and then, but at once when it is interrupted. */
export async function interruptTerraform(among: () => number[]): Promise<void> {
  const running = (): number[] => among().filter((pid) => TERRAFORM.test(textOf(`/proc/${pid}/comm`).trim()));
  // A second signal, which a wrapper would pass on, ends it without saving.
  const first = running().filter((pid) => textOf(`/proc/${pid}/comm`) !== "terragrunt\n");
  for (const pid of first) process.kill(pid, "SIGINT");
  const deadline = Date.now() + GRACE_MS;
  while (first.some((pid) => statIfThere(`/proc/${pid}`)) && Date.now() < deadline) await sleep(LOOK_MS);
}
