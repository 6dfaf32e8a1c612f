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

const NOTE = "terraform.json";
const HEAD_BYTES = 512;
const LOOK_MS = 100;
export const GRACE_MS = 30_000;

/**
 * Terraform writes down what it has made only now and then, but at once when it is interrupted. This waits inside the
 * sandbox until the executor lets go of descriptor 3, or dies. It holds the output pipes open, so that a last message
 * does not kill Terraform, and stops the shell, so that nothing further starts.
 */
export const INTERRUPTER = `( (
  exec 7</proc/self/fd/1 8</proc/self/fd/2 >/dev/null 2>&1; read -r _ <&3; pids=
  for process in /proc/[0-9]*; do
    read -r name <$process/comm && case $name in tofu | terraform) pids+=" \${process#/proc/}";; esac
  done
  [[ "$pids " == *" $$ "* ]] || kill -STOP $$
  kill -INT $pids && for _ in {1..${GRACE_MS / LOOK_MS}}; do
    alive=; for pid in $pids; do grep -qv ') Z ' /proc/$pid/stat && alive=1; done
    [ -n "$alive" ] || break; sleep ${LOOK_MS / 1000}
  done
  kill -KILL -1
) & )
`;

const noteSchema = z.object({
  workspace: z.string(),
  startedAt: z.number(),
  /** The sandbox's file system, which is there for as long as it runs. */
  root: z.string(),
  folders: z.array(z.object({ written: z.string(), real: z.string() })),
});

type StateRun = z.infer<typeof noteSchema>;

export interface KeptState {
  /** The state files that the run wrote, by their path in the workspace. */
  paths: string[];
  notes: string[];
}

/** Written before the run starts, so that its state can be found after a crash too. */
export function noteStateRun(stage: string, layers: Layer[], run: Omit<StateRun, "folders">): void {
  const folders = layers.map(({ written, real }) => ({ written: readablePath(written), real: readablePath(real) }));
  writeFileSync(join(stage, `${NOTE}.draft`), JSON.stringify({ ...run, folders }), { flush: true });
  renameSync(join(stage, `${NOTE}.draft`), join(stage, NOTE));
}

export function stateRunIn(stage: string): StateRun | undefined {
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

/** A sandbox outlives a crashed executor for as long as Terraform takes to save. */
export async function keepLeftState(stage: string): Promise<KeptState> {
  const { root = "" } = stateRunIn(stage) ?? {};
  for (const end = Date.now() + GRACE_MS; statIfThere(root) && Date.now() < end; ) await sleep(LOOK_MS);
  return keepState(stage);
}
