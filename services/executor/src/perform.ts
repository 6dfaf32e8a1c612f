import { relative } from "node:path";
import { type Applied, appliedKey, outcomesQueue, redirectCall } from "#bus";
import { classify, isBuildOutput } from "#effects";
import { type Finished, type ProposalDetail, type ProposalRecord, type RunPermit, refOf } from "#lifecycle";
import { type ActionOf, type Effect, HoldpointError } from "#protocol";
import {
  failed,
  type Job,
  NO_CREDENTIALS,
  type OutputListener,
  type Ran,
  type Run,
  runHttp,
  runSql,
  runTool,
  Secrets,
  withNotes,
} from "#sandbox";
import type { Dependencies } from "./dependencies.ts";
import { networkFor } from "./network.ts";
import { persist } from "./persist.ts";
import { DEFAULT_MAX_ROWS, runLimits, undoLimits } from "./settings.ts";

/** A permit that this executor has claimed. */
export interface Assignment {
  permit: RunPermit;
  record: ProposalRecord;
  detail: ProposalDetail;
  run: string;
  pinned?: Job["pinned"];
  signal: AbortSignal;
  onOutput?: OutputListener;
}

export type Performed = Ran & Pick<Finished, "needsNetwork">;

/** Throws a `HoldpointError` when the action cannot be run. */
export async function perform(dependencies: Dependencies, assignment: Assignment): Promise<Performed> {
  const { bus, env, policy, sandbox } = dependencies;
  const { permit, detail, signal, onOutput } = assignment;
  if (permit.task === "apply") return apply(dependencies, assignment);
  const { action } = detail.proposal;
  const { execution = {}, sandbox: containment } = policy.current.settings;
  const secrets = new Secrets(execution.secrets ?? {}, env, permit.agent);
  const run: Run = { limits: runLimits(policy.current), signal, secrets: secrets.values, onOutput };
  const local = action.kind === "shell" || action.kind === "file";
  if (local && containment !== "none") {
    const job = jobOf(dependencies, assignment, action, run, secrets);
    const ran = await sandbox.run(job);
    const needsNetwork = permit.task === "rehearse" && ran.wasRefused && ran.result.exitCode !== 0;
    if (!needsNetwork) return { ...ran, result: withNotes(ran.result, job.credentials.withheld) };
    if (ran.held) await sandbox.changes.discard(job.id);
    return { result: ran.result, needsNetwork };
  }
  if (permit.task === "rehearse") throw new HoldpointError("conflict", "It cannot be rehearsed now. Propose it again.");

  switch (action.kind) {
    case "shell":
    case "file":
      return sandbox.runUncontained(jobOf(dependencies, assignment, action, run, secrets));
    case "http":
      return runHttp(action, {
        ...run,
        credentials: (url) => secrets.forUrl(url),
        objectTo: (next) =>
          bus.call(redirectCall, { ...refOf(permit), action: next }).then(
            ({ objection }) => objection,
            () => "The policy service did not answer.",
          ),
      });
    case "sql": {
      const [name, database] = configured(execution.databases, action.database, "databases");
      const maxRows = permit.rows ?? database.max_rows ?? execution.max_rows ?? DEFAULT_MAX_ROWS;
      return runSql(action, {
        ...run,
        url: database.url,
        password: secrets.forDatabase(name),
        effects: detail.effects,
        mayCommit: (measured) => mayCommit(dependencies, assignment, measured, maxRows),
      });
    }
    case "tool": {
      const [name, server] = configured(execution.servers, action.server, "servers");
      return runTool(action, { ...run, server, credentials: secrets.forServer(name) });
    }
    case "intent":
    case "batch":
      throw new HoldpointError("invalid_request", "An intent or a batch is never executed.");
  }
}

/** Asks once and does not wait out an outage, since the open transaction holds locks. */
async function mayCommit(
  { bus, proposals }: Dependencies,
  { permit, run }: Assignment,
  measured: Effect[],
  maxRows: number,
): Promise<boolean> {
  try {
    const effects = await proposals.vault.seal(measured);
    return (await bus.ask(outcomesQueue, { ...refOf(permit), run, type: "counted", effects, maxRows })).run === run;
  } catch (cause) {
    const message = "The policy service did not decide on its rows, so it was rolled back. Propose it again.";
    throw new HoldpointError("unavailable", message, { cause });
  }
}

/** The action must name it even where there is only one, since the name is part of what was judged. */
function configured<Entry>(
  entries: Record<string, Entry> = {},
  name: string | undefined,
  key: string,
): [string, Entry] {
  const found = Object.entries(entries).find(([known]) => known === name);
  if (found) return found;
  const known = Object.keys(entries).join(", ") || "none";
  throw new HoldpointError("not_found", `It must name one of the policy's execution.${key}, which are: ${known}.`);
}

function jobOf(
  dependencies: Dependencies,
  assignment: Assignment,
  action: ActionOf<"shell" | "file">,
  run: Run,
  secrets: Secrets,
): Job {
  const { policy, stateDir } = dependencies;
  const { permit, detail, run: id, pinned } = assignment;
  const { context, effects } = detail;
  const { workspace, cwd } = context;
  if (!workspace || !cwd) throw new HoldpointError("invalid_request", "Its agent has no workspace. Register one.");
  const settings = policy.classifierSettings(permit.agent, stateDir);
  const { execution = {} } = policy.current.settings;
  return {
    ...run,
    ...{ id, action, effects, workspace, cwd, pinned },
    owner: permit.agent,
    folders: settings.workspaceFolders,
    hidden: [...settings.guardedPaths, ...secrets.sources],
    undoBytes: undoLimits(policy.current).bytes,
    readable: execution.readable ?? [],
    passedVariables: execution.pass_env ?? [],
    // Nobody has granted a rehearsed action anything yet.
    credentials:
      permit.task === "run" ? secrets.forCommand(effects, policy.current.settings.sandbox !== "none") : NO_CREDENTIALS,
    network: networkFor(dependencies, assignment, secrets),
    knowledge: {
      classify: (file) => classify(file, context, {}, settings),
      isBuildOutput: (path) => isBuildOutput(relative(workspace, path)),
    },
  };
}

async function apply(dependencies: Dependencies, { permit, record }: Assignment): Promise<Ran> {
  const { bus, sandbox, proposals, applied, pool } = dependencies;
  const { heldResult, changeSet, impact = "" } = record.execution ?? {};
  if (!heldResult) throw new HoldpointError("not_found", "Its rehearsal has been lost. Propose it again.");
  const result = await persist(bus, () => proposals.vault.open(heldResult));
  if (!changeSet) return { result };
  // Listed first, so that changes which a restart has to finish can be undone too.
  const entry: Applied = { ...refOf(permit), session: record.session, pool, changeSet, impact, appliedAt: Date.now() };
  const key = appliedKey({ ...entry, session: entry.session ?? "" });
  await persist(bus, () => applied.put(key, entry));
  try {
    await sandbox.changes.apply(changeSet, permit.changeDigest ?? "");
    return { result };
  } catch (error) {
    if (!(error instanceof HoldpointError)) throw error;
    await persist(bus, () => applied.delete(key));
    return { result: failed(result, error.message) };
  }
}
