import { redirectCall } from "#bus";
import { refOf } from "#lifecycle";
import { changesElsewhere, HoldpointError } from "#protocol";
import { failed, type Ran, runHttp, runTool, Secrets, withNotes } from "#sandbox";
import { OutOfScope, onlyNamedNamespaces, Unpreviewable } from "#sandbox/preview";
import { amendApplied, resetApplied } from "./applied.ts";
import type { Dependencies } from "./dependencies.ts";
import { type Assignment, jobOf, type Work } from "./job.ts";
import { persist } from "./persist.ts";
import { type Previewed, performRemote, systemOf } from "./previews.ts";
import { performUndo } from "./remote-undo.ts";
import { runLimits } from "./settings.ts";

/** Throws a `HoldpointError` when the action cannot be run, and `Unpreviewable` when a preview is needed and fails. */
export async function perform(dependencies: Dependencies, assignment: Assignment): Promise<Ran | Previewed> {
  const { env, policy } = dependencies;
  const { permit, record, detail, signal, onOutput, onRawOutput } = assignment;
  if (permit.task === "apply") return apply(dependencies, assignment);
  const secrets = new Secrets(policy.current.settings.execution?.secrets ?? {}, env, permit.agent);
  const bounds = { limits: runLimits(policy.current), signal, secrets: secrets.values, onOutput, onRawOutput };
  const work = { ...assignment, secrets, bounds, input: await inputOf(dependencies, assignment) };
  if (detail.undoes) return performUndo(dependencies, work, detail.undoes);
  const system = systemOf(dependencies, detail);
  const needsPreview = permit.task === "rehearse" || permit.changeDigest !== undefined;
  if (!system && permit.changeDigest !== undefined) throw new Unpreviewable("The policy has changed.");
  const isApprovedUnseen = !needsPreview && record.approval?.approved === true;
  try {
    // Rows can be counted as they change, whatever kept them from being previewed.
    if (system && (!isApprovedUnseen || system.name === "postgres"))
      return await performRemote(dependencies, work, system);
  } catch (error) {
    const goesOn = error instanceof OutOfScope || (error instanceof Unpreviewable && isApprovedUnseen);
    if (!goesOn || needsPreview || signal.aborted) throw error;
  }
  return permit.task === "rehearse" ? rehearse(dependencies, work) : runUnpreviewed(dependencies, work);
}

async function inputOf({ bus, proposals }: Dependencies, { permit, detail }: Assignment): Promise<Buffer | undefined> {
  const { action } = detail.proposal;
  if (action.kind !== "shell" || action.stdin === undefined || detail.undoes) return undefined;
  const { stdin } = action;
  if (typeof stdin === "string") return Buffer.from(stdin);
  const input = await persist(bus, () => proposals.vault.getInput(permit.agent, stdin));
  if (input) return input;
  throw new HoldpointError(
    "not_found",
    "Its standard input is not stored. Send it to PUT /v1/inputs, and propose it again.",
  );
}

async function rehearse(dependencies: Dependencies, work: Work): Promise<Ran> {
  const { policy, sandbox } = dependencies;
  const { action } = work.detail.proposal;
  const isLocal = (action.kind === "shell" || action.kind === "file") && !work.detail.effects.some(changesElsewhere);
  if (!isLocal || policy.current.settings.sandbox === "none")
    throw new HoldpointError("conflict", "It cannot be rehearsed now. Propose it again.");
  // Nobody has granted it anything yet.
  const ran = await sandbox.run(jobOf(dependencies, work, action, false));
  if (!ran.wasRefused || ran.result.exitCode === 0) return ran;
  if (ran.held) await sandbox.changes.discard(work.run);
  throw new Unpreviewable("Its rehearsal failed without the network, which only a real run may use.");
}

async function runUnpreviewed(dependencies: Dependencies, work: Work): Promise<Ran> {
  const { record, detail } = work;
  const isRemote = detail.effects.some(changesElsewhere);
  if (isRemote) await amendApplied(dependencies, record, {});
  const ran = await run(dependencies, work).catch(async (error: unknown) => {
    if (isRemote && error instanceof HoldpointError) await resetApplied(dependencies, record);
    throw error;
  });
  if (ran.sent?.length) await amendApplied(dependencies, record, { sent: ran.sent });
  return ran;
}

async function run(dependencies: Dependencies, work: Work): Promise<Ran> {
  const { bus, policy, sandbox } = dependencies;
  const { permit, record, detail, secrets, bounds } = work;
  const { action } = detail.proposal;
  const { execution: { servers = {} } = {}, sandbox: containment } = policy.current.settings;
  switch (action.kind) {
    case "shell":
    case "file": {
      const job = jobOf(dependencies, work, action, true);
      if (containment === "none") return sandbox.runUncontained(job);
      // Nobody saw this action, and whoever approved the elevation saw only its place.
      const isUnseen = record.ruling.elevations && !record.approval?.approved;
      const interceptor = isUnseen ? onlyNamedNamespaces(detail.effects) : undefined;
      const ran = await sandbox.run({ ...job, network: { ...job.network, interceptor } });
      return { ...ran, result: withNotes(ran.result, job.credentials.withheld) };
    }
    case "http":
      return runHttp(action, {
        ...bounds,
        credentials: (url) => secrets.forUrl(url),
        objectTo: (next) =>
          bus.call(redirectCall, { ...refOf(permit), action: next }).then(
            ({ objection }) => objection,
            () => "The policy service did not answer.",
          ),
      });
    case "tool": {
      const server = Object.entries(servers).find(([name]) => name === action.server)?.[1];
      if (server) return runTool(action, { ...bounds, server, credentials: secrets.forServer(action.server) });
      const known = Object.keys(servers).join(", ") || "none";
      throw new HoldpointError("not_found", `It must name one of the policy's execution.servers, which are: ${known}.`);
    }
    default:
      throw new HoldpointError("invalid_request", "An intent or a batch is never executed.");
  }
}

async function apply(dependencies: Dependencies, { permit, record }: Assignment): Promise<Ran> {
  const { bus, sandbox, proposals } = dependencies;
  const { heldResult, changeSet, impact = "", counts } = record.execution ?? {};
  if (!heldResult) throw new HoldpointError("not_found", "Its rehearsal has been lost. Propose it again.");
  const result = await persist(bus, () => proposals.vault.open(heldResult));
  if (!changeSet) return { result };
  // A push only notes the remote's new tips in the workspace, and its undo notes the old ones.
  const own = counts?.system === "git" ? {} : { changeSet, impact, appliedAt: Date.now() };
  const before = "changeSet" in own ? await amendApplied(dependencies, record, own) : undefined;
  try {
    await sandbox.changes.apply(changeSet, permit.changeDigest ?? "");
    return { result };
  } catch (error) {
    if (!(error instanceof HoldpointError)) throw error;
    if ("changeSet" in own) await resetApplied(dependencies, record, before);
    return { result: failed(result, error.message), dropped: error.message };
  }
}
