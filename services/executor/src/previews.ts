// Gives a remote system's module its task, and puts what it finds before the policy service.
import { outcomesQueue } from "#bus";
import { classify, commandsIn } from "#effects";
import { factsOf, type Held, type ProposalDetail, refOf } from "#lifecycle";
import { HoldpointError, withoutCaveat } from "#protocol";
import { type Job, type Measurement, type Ran, withNotes } from "#sandbox";
import {
  type Database,
  digestOf,
  type Found,
  measurementOf,
  Saves,
  SHARED,
  type ShellOptions,
  SYSTEMS,
  type System,
  systemFor,
  type Task,
} from "#sandbox/preview";
import { amendApplied } from "./applied.ts";
import type { Dependencies } from "./dependencies.ts";
import { jobOf, type Work } from "./job.ts";
import { DEFAULT_MAX_ROWS, undoLimits } from "./settings.ts";

/** A task that changed nothing: a preview, or a run that the policy service has already ended. */
export interface Previewed {
  preview?: Measurement;
}

export async function sealedPreview(
  { proposals: { vault } }: Dependencies,
  { digest, impact, effects, list }: Measurement,
): Promise<Held> {
  return { digest, impact, effects: await vault.seal(effects), changes: await vault.seal(list) };
}

export function systemOf(
  { policy }: Dependencies,
  { proposal: { action }, effects }: ProposalDetail,
): System | undefined {
  const { sandbox, execution: { databases = {} } = {} } = policy.current.settings;
  if (sandbox === "none" && action.kind !== "sql") return undefined;
  // What psql reads is masked only where its SQL runs as an action's does.
  const masks = Object.values(databases).some(({ mask }) => mask?.length);
  if (masks && effects.some(({ program }) => program === "psql"))
    return SYSTEMS.find(({ name }) => name === "postgres");
  const system = systemFor(action, effects);
  return typeof system === "string" ? undefined : system;
}

function databasesFor({ policy }: Dependencies, { secrets, detail }: Work): Database[] {
  const { databases = {}, max_rows = DEFAULT_MAX_ROWS } = policy.current.settings.execution ?? {};
  return Object.entries(databases).map(([name, { url, mask = [], max_rows: maxRows = max_rows }]) => ({
    ...{ name, url, mask, maxRows },
    password: () => secrets.forDatabase(name) ?? secrets.forCommand(detail.effects, true).variables.PGPASSWORD,
  }));
}

async function runShell(
  dependencies: Dependencies,
  work: Work,
  shared: string,
  command: string,
  options: ShellOptions = {},
): Promise<Ran> {
  const { isTrial, interceptor, attached = [], seconds = Infinity, signal } = options;
  const job = jobOf(dependencies, work, { kind: "shell", command }, true);
  const isUndoing = work.detail.undoes && work.permit.task === "run";
  const own: Partial<Job> = {
    isTrial,
    attached: [...attached, { type: "write", path: SHARED, source: shared }],
    network: { ...job.network, interceptor, run: isTrial && !isUndoing ? "preview" : "executor" },
    limits: { ...job.limits, seconds: Math.min(job.limits.seconds, seconds) },
    signal: signal ? AbortSignal.any([job.signal, signal]) : job.signal,
    onOutput: isTrial ? undefined : job.onOutput,
  };
  const ran = await dependencies.sandbox.run({ ...job, ...own });
  return { ...ran, result: withNotes(ran.result, job.credentials.withheld) };
}

/** Asks once and does not wait out an outage, since an open transaction holds locks. */
async function mayChange(
  dependencies: Dependencies,
  { permit, run }: Work,
  measured: Measurement,
  maxRows?: number,
): Promise<boolean> {
  try {
    const preview = await sealedPreview(dependencies, measured);
    return (
      (await dependencies.bus.ask(outcomesQueue, { ...refOf(permit), run, type: "previewed", preview, maxRows }))
        .run === run
    );
  } catch (cause) {
    const message =
      "The policy service did not decide on what it would change, so nothing was changed. Propose it again.";
    throw new HoldpointError("unavailable", message, { cause });
  }
}

/** `onGo` is called once the change may be made, and before it is. */
export function inTask(
  dependencies: Dependencies,
  work: Work,
  system: System,
  onGo: (measured: Measurement, saves: Saves) => Promise<void>,
  act: (task: Task) => Promise<Ran | undefined>,
): Promise<Ran | Previewed> {
  const { policy, sandbox, stateDir } = dependencies;
  const { permit, record, detail, run, bounds, secrets } = work;
  const { proposal, context, effects } = detail;
  const settings = policy.classifierSettings(permit.agent, stateDir);
  const saves = new Saves(sandbox.changes.store, system.name, { run, approved: record.execution?.changeSet });
  const isPreview = permit.task === "rehearse";
  let preview: Measurement | undefined;
  const decide = async (found: Found): Promise<boolean> => {
    preview = measurementOf(system.name, found, [...bounds.secrets, ...(detail.secrets ?? [])]);
    if (isPreview || !(await mayChange(dependencies, work, preview, found.maxRows))) return false;
    await onGo(preview, saves);
    return true;
  };
  return sandbox.withFolder(async (shared) => {
    const ran = await act({
      ...{ ...bounds, effects, isPreview, saves, shared, decide },
      action: proposal.action,
      isApproved: permit.changeDigest ? (identity): boolean => digestOf(identity) === permit.changeDigest : undefined,
      hasAsked: () => preview !== undefined,
      databases: databasesFor(dependencies, work),
      paths: {
        own: [context.workspace ?? [], settings.workspaceFolders].flat(),
        hidden: [stateDir, ...settings.guardedPaths, ...secrets.sources],
      },
      undoBytes: undoLimits(policy.current).bytes,
      shell: (command, options) => runShell(dependencies, work, shared, command, options),
      classify: (action) => classify(action, context, factsOf(detail), settings),
      commands: () => commandsIn(proposal.action, context, factsOf(detail), settings),
    }).finally(() => saves.dropHeld());
    if (ran && isPreview) throw new HoldpointError("conflict", "Its preview was stopped. Propose it again.");
    return ran ?? { preview: isPreview ? preview : undefined };
  });
}

export async function performRemote(dependencies: Dependencies, work: Work, system: System): Promise<Ran | Previewed> {
  const { record, run } = work;
  let isChanging = false;
  const onGo = async ({ impact }: Measurement, saves: Saves): Promise<void> => {
    isChanging = true;
    const saved = (await saves.commitUndo()) ? saves.undoName : undefined;
    if (saved || !impact.undoable)
      await amendApplied(dependencies, record, { saved, impact: withoutCaveat(impact.summary) });
  };
  const outcome = await inTask(dependencies, work, system, onGo, (task) => system.perform(task));
  // A saved plan is used up. One that this run made for a new request is kept under the run's name.
  const used = isChanging ? [record.execution?.changeSet, "held" in outcome && outcome.held ? undefined : run] : [];
  for (const name of used) if (name) await dependencies.sandbox.changes.discard(name);
  return outcome;
}
