import { randomUUID } from "node:crypto";
import {
  type Bus,
  claimsQueue,
  consume,
  liveOutputCall,
  outcomesQueue,
  permitStatement,
  permitsQueue,
  RetryLater,
} from "#bus";
import { type Finished, mayBeServed, type Outcome, type ProposalRecord, type RunPermit, refOf } from "#lifecycle";
import {
  actionDigest,
  asRun,
  HoldpointError,
  isFinal,
  type LiveOutput,
  newEvent,
  outputSubject,
  type ProposalRef,
  type Status,
  sha256,
  updatesSubject,
} from "#protocol";
import { NoRoom, type OutputListener, type Ran, withNotes } from "#sandbox";
import { Uncertain, Unpreviewable } from "#sandbox/preview";
import type { Dependencies } from "./dependencies.ts";
import type { Assignment } from "./job.ts";
import { perform } from "./perform.ts";
import { persist } from "./persist.ts";
import { sealedPreview } from "./previews.ts";
import { recheck } from "./recheck.ts";
import { scheduler } from "./scheduling.ts";

const RECHECK_MS = 5000;
/** Updates are not stored, so a run also looks for itself whether it has been stopped. */
const STOP_CHECK_MS = 500;
/** How long a run may go on once the service is stopping. That leaves time to report it before the process ends. */
const DRAIN_MS = 3000;

/** An outcome, without the run that it belongs to. */
type Ending = Outcome extends infer Each ? (Each extends object ? Omit<Each, "run"> : never) : never;

export function servePermits(dependencies: Dependencies): Promise<void> {
  const { bus, keyring, pool } = dependencies;
  const schedule = scheduler(bus);
  return consume(
    bus,
    permitsQueue,
    async (signed) => {
      const permit = keyring.verify(permitStatement, signed);
      if (!permit) return bus.log.error("Dropped a permit that the policy service did not sign.");
      const record = await recordFor(dependencies, permit);
      if (!record) return;
      const run = record.execution?.run;
      if (run) return checkOn(dependencies, permit, run);
      await schedule(permit, record, async () => {
        // It may have been cancelled while it waited.
        const current = await recordFor(dependencies, permit);
        if (current) await take(dependencies, permit, current);
      });
    },
    { key: pool, giveUp: (signed, { id }) => giveUp(dependencies, keyring.verify(permitStatement, signed), id) },
  );
}

/** Nothing, where the proposal has ended or moved past this permit. */
async function recordFor({ proposals }: Dependencies, permit: RunPermit): Promise<ProposalRecord | undefined> {
  const record = await proposals.find(permit);
  // For a moment around an election, NATS can give a record that is older than its permit.
  const isBehind = (record?.execution?.serial ?? 0) < permit.serial;
  if (isBehind && Date.now() < Date.parse(permit.expiresAt)) throw new RetryLater(RECHECK_MS);
  const isCurrent = record?.digest === permit.digest && record.execution?.serial === permit.serial;
  return isCurrent && !isFinal(record.state) ? record : undefined;
}

/** Claims the task only in order to end it. Where another run has claimed it, this changes nothing. */
async function giveUp({ bus }: Dependencies, permit: RunPermit | undefined, run: string): Promise<void> {
  if (!permit) return;
  const { agent, id, digest, serial } = permit;
  await bus.ask(claimsQueue, { agent, id, digest, serial, run });
  await report(bus, { agent, id, run, type: "refused", why: "It failed again and again to begin it. Nothing ran." });
  const message = `The executor failed again and again to begin ${id} of ${agent}, and gave it up. Its log has the error.`;
  const alert = { type: "alert", data: { kind: "poison_message", message } } as const;
  await bus.record(newEvent(alert, { agent, proposalId: id }, `${run}/abandon`));
}

/** A permit comes again after it was claimed only if the executor that holds it has gone silent. */
async function checkOn({ bus }: Dependencies, permit: RunPermit, run: string): Promise<void> {
  const nothing = { stdout: Number.MAX_SAFE_INTEGER, stderr: Number.MAX_SAFE_INTEGER };
  const alive = await bus.call(liveOutputCall, nothing, { key: run, timeoutMs: RECHECK_MS }).catch(() => false);
  if (alive) throw new RetryLater(RECHECK_MS);
  await report(bus, { ...refOf(permit), type: "lost", run });
}

/** Waits until the record has it. Until then the run answers as alive, so that no `lost` can overtake its outcome. */
async function report(bus: Bus, outcome: ProposalRef & Outcome): Promise<void> {
  await persist(bus, () => bus.ask(outcomesQueue, outcome, { timeoutMs: RECHECK_MS }));
}

async function take(dependencies: Dependencies, permit: RunPermit, record: ProposalRecord): Promise<void> {
  const { bus, proposals } = dependencies;
  if (bus.lifetime.stopping.aborted) throw new RetryLater(0);
  const { agent, id, digest, serial } = permit;
  const run = randomUUID();
  const stop = watchForStop(dependencies, permit);
  const output = shareOutput(dependencies, permit, run);
  try {
    const { changed, pinned } = await recheck(dependencies, permit, record);
    const claim = { agent, id, digest, serial, run, changed: changed && (await proposals.vault.seal(changed)) };
    const claimed = await persist(bus, () => bus.ask(claimsQueue, claim, { timeoutMs: RECHECK_MS }));
    if (changed) return;
    if (claimed.run !== run) throw new RetryLater(RECHECK_MS);
    const onOutput = permit.task === "run" ? output.listener : undefined;
    const ending = await carryOut(dependencies, { permit, record, run, pinned, signal: stop.signal, onOutput });
    if (!ending) return;
    const unapplied = ending.type === "refused" && record.execution?.changeSet;
    if (unapplied) await dependencies.sandbox.changes.discard(unapplied);
    await report(bus, { agent, id, run, ...ending });
  } finally {
    stop.close();
    output.close();
  }
}

/** Nothing, where the policy service has ended the run already. */
async function carryOut(dependencies: Dependencies, task: Omit<Assignment, "detail">): Promise<Ending | undefined> {
  const { bus, proposals, agents } = dependencies;
  const { permit, record } = task;
  const refused = (why: string): Ending => ({ type: "refused", why });
  const detail = await persist(bus, () => proposals.vault.open(record.detail));
  const { proposal, context } = detail;
  const digest = actionDigest({ agent: permit.agent, action: proposal.action, context, execute: true });
  if (digest !== permit.digest) return refused("The stored action is not the one that was permitted.");
  if (Date.parse(permit.expiresAt) < Date.now()) return refused("Its permit expired before an executor took it.");
  const agent = await persist(bus, () => agents.get(permit.agent));
  if (!mayBeServed(agent, permit.task, Date.now()) && !detail.undoes)
    return refused("Its agent has been revoked, or has expired.");
  try {
    const raw: Buffer[] = [];
    const asItRuns = { ...detail, effects: asRun(detail.effects, record.ruling) };
    const performed = await perform(dependencies, {
      ...task,
      detail: asItRuns,
      onRawOutput: (output) => raw.push(output),
    });
    if (!("result" in performed)) {
      const { preview } = performed;
      return preview && { type: "previewed", preview: await persist(bus, () => sealedPreview(dependencies, preview)) };
    }
    // An approver would be told that the action changes nothing. The policy service itself ends one that met a limit.
    if (permit.task === "rehearse" && performed.dropped && !performed.limit) {
      return refused(`Its rehearsal came to nothing. ${performed.dropped}`);
    }
    // The action has run, so its result is reported whatever becomes of these.
    for (const output of performed.result.raw ? raw : []) {
      await dependencies.rawOutput.keep(output).catch((err: unknown) => {
        if (err instanceof NoRoom) performed.result = withNotes(performed.result, [err.message]);
        else bus.log.error({ err }, "Output could not be stored.");
      });
    }
    return await persist(bus, () => sealed(dependencies, performed));
  } catch (error) {
    if (error instanceof Uncertain) return { type: "lost" };
    // An undo is nothing without its preview.
    if (error instanceof Unpreviewable && !detail.undoes && !task.signal.aborted)
      return { type: "unpreviewed", why: error.message };
    if (error instanceof HoldpointError || error instanceof Unpreviewable) return refused(error.message);
    throw error;
  }
}

async function sealed(dependencies: Dependencies, { result, held, limit, dropped, sent = [] }: Ran): Promise<Finished> {
  return {
    type: "finished",
    exitCode: result.exitCode,
    result: await dependencies.proposals.vault.seal(result),
    outputHash: sha256(result.stdout + result.stderr),
    limit,
    dropped,
    hasSent: sent.length > 0 || undefined,
    held: held && (await sealedPreview(dependencies, held)),
  };
}

/** Cancelling and an emergency stop end the run at once, and a shutdown does so shortly. */
function watchForStop({ bus, proposals }: Dependencies, permit: RunPermit): { signal: AbortSignal; close(): void } {
  const controller = new AbortController();
  const abort = (): void => controller.abort();
  const check = (current?: Pick<Status, "state">): void => void (current && isFinal(current.state) && abort());
  const unsubscribe = bus.subscribe(updatesSubject(permit.agent, permit.id), async (update) => check(update.json()));
  const timer = setInterval(() => proposals.find(permit).then(check, () => {}), STOP_CHECK_MS);
  const drain = (): void => void setTimeout(abort, DRAIN_MS).unref();
  bus.lifetime.stopping.addEventListener("abort", drain);
  return {
    signal: controller.signal,
    close(): void {
      unsubscribe();
      clearInterval(timer);
      bus.lifetime.stopping.removeEventListener("abort", drain);
    },
  };
}

/** JSON can spell one character in six bytes, and two of these must fit in a message. */
const PIECE_CHARACTERS = 64 * 1024;

function shareOutput(
  { bus }: Dependencies,
  { agent, id }: RunPermit,
  run: string,
): { listener: OutputListener; close(): void } {
  const printed: LiveOutput = { stdout: "", stderr: "" };
  const piece = (text: string, from: number): string => text.slice(from, from + PIECE_CHARACTERS);
  const close = bus.answer(
    liveOutputCall,
    (from) => ({ stdout: piece(printed.stdout, from.stdout), stderr: piece(printed.stderr, from.stderr) }),
    run,
  );
  const listener: OutputListener = (stream, text) => {
    printed[stream] += text;
    for (let from = 0; from < text.length && !bus.connection.isClosed(); from += PIECE_CHARACTERS) {
      bus.connection.publish(outputSubject(agent, id), JSON.stringify({ id, stream, text: piece(text, from) }));
    }
  };
  return { listener, close };
}
