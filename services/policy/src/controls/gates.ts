import { type ProposalRecord, recordKey, refOf, runningBucket, stopHalt } from "#bus";
import { redact } from "#effects";
import { isFinal } from "#protocol";
import { failureFingerprint, failureLimit, onlyReads, type Question, triggeredStops } from "#rules";
import type { Dependencies } from "../dependencies.ts";
import type { Gate } from "../ledger.ts";
import type { Step } from "../step.ts";
import { BY_POLICY, blockStep, sessionFailed, spend, stopOnExhaustion, ticketOf } from "./limits.ts";

const EDITS = /^(filesystem\.(write|delete|permissions)|git\.(write|discard))$/;

async function questionOf({ proposals }: Dependencies, { record, detail }: Step): Promise<Question> {
  return { agent: record.agent, ...(detail ?? (await proposals.vault.open(record.detail))), now: new Date() };
}

/** Whether the action itself may happen. A rehearsal of one that asks is not that. */
function goesAhead({ state, execute, ruling }: ProposalRecord): boolean {
  if (state === "approved" || (state === "allowed" && !execute)) return true;
  return ruling.verdict === "allow" && (state === "allowed" || state === "running");
}

function awaitsApply({ state, execution }: ProposalRecord): boolean {
  return execution?.task === "apply" && (state === "allowed" || state === "approved");
}

/** Lists a run before it looks for a stop, so that a stop either is seen here or finds the run. The ledger unlists it. */
async function heedStops({ bus, memory }: Dependencies): Promise<Gate> {
  const running = await bus.store(runningBucket);
  return async (before, step) => {
    const { record } = step;
    if (record.state === before?.state) return step;
    if (record.state === "running") await running.put(recordKey(record), refOf(record));
    const stop = isFinal(record.state) ? undefined : await memory.stopOn(record, ["stop"]);
    return stop ? blockStep(step, stopHalt(stop)) : step;
  };
}

/** Limits are used when an action may go ahead, and when its measured changes may, so no approval passes one. */
function useLimits(dependencies: Dependencies): Gate {
  const { bus, memory, policy: live } = dependencies;
  return async (before, step) => {
    const applies = awaitsApply(step.record);
    if (!applies && (!goesAhead(step.record) || (before && goesAhead(before)))) return step;
    const question = await questionOf(dependencies, step);
    // Rows are charged when they are committed. Those of an earlier run were rolled back.
    const owing = applies ? question : { ...question, measured: undefined };
    const spent = await spend(dependencies, step, { policy: live.current, question: owing }, "take");
    if (spent.record.state === "blocked") return spent;
    const { digest, execute } = spent.record;
    const { agent, effects, proposal } = question;
    if (effects.some(({ kind }) => kind === "secret.read")) await memory.secrets.mark(agent, proposal.session);
    // An edit ends a row of failures even if it is never reported. One that fails again and again does not.
    if (effects.some(({ kind }) => EDITS.test(kind)))
      bus.lifetime.track(memory.failures.end(agent, proposal.session, digest));
    // Only what the executor runs can go ahead twice.
    return execute ? { ...spent, record: { ...spent.record, paidFor: digest } } : spent;
  };
}

function pauseOnRepeatedFailure(dependencies: Dependencies): Gate {
  const { memory, policy, proposals } = dependencies;
  return async (before, step) => {
    const { record } = step;
    const { agent, session = "", state, result } = record;
    const limit = state === "succeeded" || state === "failed" ? failureLimit(policy.current, agent) : undefined;
    // A proposal that ends while it waits has only shared the result of a run that it joined.
    if (limit === undefined || !result || before?.state === "pending") return step;
    if (state === "succeeded") return memory.failures.end(agent, session).then(() => step);
    const question = await questionOf(dependencies, step);
    if (onlyReads(question.effects)) return step;
    const fingerprint = failureFingerprint(record.digest, await proposals.vault.open(result));
    const failure = { fingerprint, ticket: ticketOf(record, "failure"), limit };
    if ((await memory.failures.extend(agent, session, failure)) < limit) return step;
    const reason = `${JSON.stringify(record.summary.slice(0, 200))} failed in the same way ${limit} times in a row.`;
    const workspace = question.context.workspace && redact(question.context.workspace);
    const pause = stopHalt(
      await memory.stops.stop({ agent, session, workspace, kind: "pause", by: BY_POLICY, reason }),
    );
    const parcels = [...(step.parcels ?? []), ...sessionFailed(dependencies, question)];
    return {
      ...step,
      parcels,
      record: { ...record, ruling: { ...record.ruling, next: `${pause.message} ${pause.next}` } },
    };
  };
}

function stopOnViolation(dependencies: Dependencies): Gate {
  const { memory, policy } = dependencies;
  return async (before, step) => {
    const { state, ruling, summary, agent } = step.record;
    const [reason] = ruling.reasons;
    if (state !== "blocked" || reason?.rule === "stop" || reason?.rule === "pause") return step;
    const asked = await questionOf(dependencies, step);
    // After a rehearsal, the ruling holds the measured effects too.
    const question = before ? { ...asked, effects: ruling.effects } : asked;
    for (const target of triggeredStops(policy.current, question, "violation")) {
      const why = `${agent} proposed ${JSON.stringify(summary.slice(0, 200))}, which ${reason?.rule} blocks.`;
      await memory.stops.stop({ ...target, kind: "stop", by: BY_POLICY, cause: refOf(step.record), reason: why });
    }
    return step;
  };
}

/** A run that the executor ended for its time, memory or size counts as exhaustion too. */
function stopOnSpentRun(dependencies: Dependencies): Gate {
  return async (_before, step) => {
    const limit = step.events?.find((event) => event.type === "finished")?.data.limit;
    if (limit === undefined) return step;
    const reason = `The run ${step.record.id} of ${step.record.agent} reached a limit: ${limit}.`;
    await stopOnExhaustion(dependencies, await questionOf(dependencies, step), refOf(step.record), reason);
    return step;
  };
}

/** Applies the controls with memory to every step of every proposal, whichever part of the service made it. */
export async function addGates(dependencies: Dependencies): Promise<void> {
  for (const make of [stopOnViolation, heedStops, useLimits, pauseOnRepeatedFailure, stopOnSpentRun]) {
    dependencies.ledger.gate(await make(dependencies));
  }
}
