import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { HoldpointError, messageOf, type Result } from "#protocol";
import { toBytePath } from "./changes/change.ts";
import { changedMeanwhile } from "./changes/conflicts.ts";
import { copyLayer, type Layer, newFolderLayer, overlayLayer } from "./changes/layer.ts";
import { scanLayers, TooMuchWritten } from "./changes/scan.ts";
import { renamesFolder } from "./contain/access.ts";
import { homeOf } from "./contain/environment.ts";
import { metFileSizeLimit } from "./contain/file-size.ts";
import { mountsOf } from "./contain/gated.ts";
import { bwrapArguments, type Mount } from "./contain/mounts.ts";
import { withPins } from "./contain/pins.ts";
import { explainRefusals } from "./contain/refusals.ts";
import { scriptOf } from "./contain/script.ts";
import { SetupError, startShell } from "./contain/shell.ts";
import { watchStrays } from "./contain/strays.ts";
import { type Supervised, supervise } from "./contain/supervise.ts";
import { GRACE_MS, INTERRUPTER, keepState, noteStateRun } from "./contain/terraform-state.ts";
import { FLOOR_BYTES, freeBytes, NoRoom } from "./free-space.ts";
import { indexListing } from "./git.ts";
import { diskUsage } from "./helper.ts";
import type { Ran } from "./job.ts";
import { formatBytes, overLimit } from "./limits.ts";
import { measure } from "./measure/measure.ts";
import { Output, withNotes } from "./output.ts";
import type { Prepared } from "./prepared.ts";
import { foldersAbove, removalOf, worktreesEmptied, worktreesMade } from "./worktrees/making.ts";

interface Attempt extends Supervised {
  layers: Layer[];
  startedAt: number;
}

/** File times come from a clock that can lag by one tick, which is 10 ms at most. */
const TICK_MS = 11;

/** Picks how the workspace is mounted: read-only, under an overlay, or as a copy. */
export async function runPrepared(prepared: Prepared): Promise<Ran> {
  const { job, access, support, roots } = prepared;
  if (!access.writable) {
    const mounts = roots.map((path): Mount => ({ type: "read", path }));
    const { result, ending } = await attempt(prepared, mounts, []);
    return { result, limit: ending?.limit };
  }
  // The choice is made beforehand: an action is never started twice, since /tmp and the caches outlast its overlay.
  const largestCopy = (): number => Math.min(job.limits.diskBytes, freeBytes(prepared.scratch) - FLOOR_BYTES);
  const needsCopy =
    !support.features.overlay || (renamesFolder(job.effects) && (await diskUsage(roots)) <= largestCopy());
  const overlaid = needsCopy ? undefined : await onOverlay(prepared);
  const tried = overlaid ?? (await onCopy(prepared));
  return job.isTrial ? { result: tried.result, limit: tried.ending?.limit } : hold(prepared, tried);
}

/** Nothing, when an overlay cannot be mounted here, as over a workspace with other mounts in it. */
async function onOverlay(prepared: Prepared): Promise<Attempt | undefined> {
  const layers = prepared.roots.map((root, index) => overlayLayer(root, join(prepared.stage, `overlay-${index}`)));
  layers.push(...newFolders(prepared));
  prepared.layers.push(...layers);
  try {
    return await attempt(
      prepared,
      layers.map(({ mount }) => mount),
      layers,
    );
  } catch (error) {
    if (error instanceof SetupError && /overlay/i.test(error.complaint)) return undefined;
    throw error;
  }
}

async function onCopy(prepared: Prepared): Promise<Attempt> {
  const { job, roots, stage, support } = prepared;
  const size = await diskUsage(roots);
  if (size > job.limits.diskBytes) {
    const cause = `The workspace has to be copied, and its ${formatBytes(size)} exceed execution.max_disk.`;
    throw new HoldpointError("too_large", `${cause} ${support.problem ?? ""} An operator can raise the limit.`);
  }
  const startedAt = await tick();
  const layers: Layer[] = [];
  await prepared.guard.reserving("Copying the workspace for it", size, async () => {
    for (const [index, root] of roots.entries())
      layers.push(await copyLayer(root, join(stage, `copy-${index}`), job.signal));
  });
  layers.push(...newFolders(prepared));
  return {
    ...(await attempt(
      prepared,
      layers.map(({ mount }) => mount),
      layers,
      size,
    )),
    startedAt,
  };
}

function newFolders({ worktrees, stage }: Prepared): Layer[] {
  return worktrees.planned.map((folder, index) => newFolderLayer(folder, join(stage, `new-${index}`)));
}

/** A time that files changed before this call are no later than, and files changed after it are later than. */
async function tick(): Promise<number> {
  const time = Date.now() + 1;
  await setTimeout(TICK_MS);
  return time;
}

async function attempt(prepared: Prepared, rootMounts: Mount[], layers: Layer[], baseBytes = 0): Promise<Attempt> {
  const { job, support, access, layout, env, roots, setup, gate, files, stage, keepsState } = prepared;
  const { scratch, guard, cleared } = prepared;
  const { limits, cwd, signal } = job;
  const isolation = {
    endsItself: keepsState,
    features: support.features,
    gated: gate !== undefined,
    memoryBytes: limits.memoryBytes,
  };
  const mounts = [...rootMounts, ...layout.mounts, ...mountsOf(files, join(stage, "files"))];
  const args = bwrapArguments(withPins(mounts, job, join(stage, "pins")), isolation);
  const [startedAt, shell] = await Promise.all([
    tick(),
    startShell([...(gate?.entrance.enter ?? []), support.bwrap, ...args], env),
  ]);
  try {
    for (const layer of layers) layer.attach(shell.root);
  } catch (error) {
    shell.kill();
    throw new SetupError(messageOf(error));
  }
  // Measuring will need it, and git can read it while the action runs.
  if (layers.length > 0) void indexListing(job.workspace).catch(() => {});
  if (keepsState) noteStateRun(stage, layers, { workspace: job.workspace, startedAt, root: shell.root });
  const output = new Output(job.secrets, job.onOutput, job.onRawOutput);
  if (gate) gate.referee.onHold = (note): void => output.push("stderr", `holdpoint: ${note}\n`);
  const command = job.action.kind === "shell" ? job.action.command : JSON.stringify({ ...job.action, content: "" });
  const strayNotes = watchStrays({ root: shell.root, mounts, workspace: job.workspace, home: homeOf(env), command });
  const { result, ending } = await supervise(shell, {
    ...{ setup, cwd, limits, signal },
    heldMs: () => gate?.referee.heldMs ?? 0,
    ...(keepsState && { setup: setup + INTERRUPTER, graceMs: GRACE_MS }),
    script: scriptOf(job.action, homeOf(env)),
    output,
    disk: {
      ...{ written: [scratch, stage], baseBytes, guard },
      writer: { bwrap: support.bwrap, init: shell.init ?? 0, startedAt, stage, scratch, cleared },
    },
  });
  const notes = explainRefusals(result, access, layout, [...roots, ...prepared.worktrees.planned], strayNotes());
  return { result: withNotes(result, notes), ending, layers, startedAt };
}

/** Measures what an attempt changed, and holds it. A run that was cut short changes nothing. */
async function hold(prepared: Prepared, { result: ran, ending, layers, startedAt }: Attempt): Promise<Ran> {
  const state = await keepState(prepared.stage);
  const result = withNotes(ran, state.notes);
  if (ending) {
    const but = state.paths.length > 0 ? ", but for its Terraform state" : "";
    const noted = withNotes(result, [`Its changes to the workspace were dropped${but}.`]);
    return { result: noted, limit: ending.limit, dropped: ending.why };
  }
  const { job, journal, layout, gitFolder, access, knowledge, worktrees } = prepared;
  const { id, workspace, limits } = job;
  const masked = new Set(layout.masked.map(toBytePath));
  const kept = new Set(state.paths.map(toBytePath));
  try {
    const { held, emptied } = await journal.hold(id, async (contents) => {
      const bounds = { newBytes: limits.diskBytes, oldBytes: job.undoBytes };
      const { changes, contested, undoable } = await scanLayers({
        layers,
        contents,
        startedAt,
        masked,
        kept,
        ...bounds,
      });
      if (metFileSizeLimit(ran, changes)) throw new TooMuchWritten();
      if (contested.length > 0) throw changedMeanwhile(contested, workspace);
      const { existing, planned } = worktrees;
      const made = await worktreesMade(changes, planned, workspace, contents);
      for (const { path, linkedAt } of made) worktrees.note({ path, linkedAt });
      const emptied = worktreesEmptied(changes, existing);
      const set = { id, workspace, changes: [...emptied.map(removalOf), ...foldersAbove(made), ...changes], undoable };
      const trees = { existing, made, removed: access.gitOnly ? emptied : [] };
      const circumstances = { gitFolder, gitOnly: access.gitOnly, knowledge, worktrees: trees };
      return { ...set, emptied, held: changes.length > 0 ? await measure(set, contents, circumstances) : undefined };
    });
    // Terraform may have written a sensitive value into any of them.
    for (const file of access.writesState ? (held?.list.files ?? []) : [])
      if (file.diff) Object.assign(file, { diff: undefined, noDiff: "secret" });
    const removed = emptied
      .filter(() => /\bbusy\b/.test(ran.stderr))
      .map((path) => `The worktree ${path} goes with its files, although the sandbox reports it as busy.`);
    return { result: withNotes(result, removed), held };
  } catch (error) {
    if (error instanceof TooMuchWritten) return { ...drop(result, overLimit("disk", limits).why), limit: "disk" };
    if (error instanceof NoRoom) return { ...drop(result, `Nothing was applied. ${error.message}`), limit: "disk" };
    if (error instanceof HoldpointError) return drop(result, error.message);
    return drop(result, `Nothing was applied, because its changes could not be read: ${messageOf(error)}.`);
  }
}

function drop(result: Result, why: string): Ran {
  return { result: failed(result, why), dropped: why };
}

/** A run whose changes were not applied has not succeeded, whatever its own exit code. */
export function failed(result: Result, why: string): Result {
  return withNotes({ ...result, exitCode: result.exitCode || 1 }, [why]);
}
