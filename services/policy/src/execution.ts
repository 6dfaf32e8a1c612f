import {
  claimsQueue,
  consume,
  grantStatement,
  grantsQueue,
  type Outcome,
  outcomesQueue,
  type ProposalRecord,
  parcel,
  refOf,
} from "#bus";
import { hold } from "./approval.ts";
import type { Dependencies } from "./dependencies.ts";
import type { Judgement } from "./judge.ts";
import { endByExitCode, moveTo, type Reaction, type Step } from "./step.ts";

const GRANT_LIFETIME_MS = 15 * 60_000;

function mayRun({ execute, state }: ProposalRecord): boolean {
  return execute && (state === "allowed" || state === "approved");
}

/** Continues the first step of a proposal that the executor is to run, and that is not blocked. */
export async function sendToExecutor(dependencies: Dependencies, step: Step, judgement: Judgement): Promise<Step> {
  return judgement.ruling.verdict === "ask" ? hold(dependencies, step, judgement) : step;
}

export function issueGrants({ keyring }: Dependencies): Reaction {
  return (_before, record) => {
    if (!mayRun(record)) return {};
    const expiresAt = new Date(Date.now() + GRANT_LIFETIME_MS).toISOString();
    const grant = keyring.sign(grantStatement, { ...refOf(record), digest: record.digest, expiresAt });
    return { parcels: [parcel(grantsQueue, grant)] };
  };
}

/** A record becomes `running` once, for one run. That single write is what makes execution at most once. */
export async function serveExecutors({ bus, ledger }: Dependencies): Promise<void> {
  await consume(bus, claimsQueue, async (claim, input) => {
    const record = await ledger.advance(claim, input, (current) => begin(current, claim.run));
    return { run: record?.state === "running" ? record.execution?.run : undefined };
  });
  await consume(bus, outcomesQueue, async (outcome, input) => {
    await ledger.advance(outcome, input, (record) => conclude(record, outcome));
  });
}

function begin(record: ProposalRecord, run: string): Step | undefined {
  if (!mayRun(record)) return undefined;
  const running = moveTo(record, "running", "It is running. Wait for its result.");
  return {
    record: { ...running, execution: { run, startedAt: running.changedAt } },
    events: [{ type: "started", data: { run } }],
  };
}

function conclude(record: ProposalRecord, outcome: Outcome): Step | undefined {
  if (outcome.type === "refused") {
    return mayRun(record) ? { record: moveTo(record, "failed", `Nothing ran. ${outcome.why}`) } : undefined;
  }
  if (record.execution?.run !== outcome.run) return undefined;
  if (outcome.type === "lost") return lose(record);
  const { exitCode, outputHash, result } = outcome;
  return {
    record: { ...endByExitCode(record, exitCode), result },
    events: [{ type: "finished", data: { exitCode, outputHash } }],
  };
}

export function lose(record: ProposalRecord): Step {
  const message = `The executor stopped while running ${record.id} for ${record.agent}. Check what it changed.`;
  return {
    record: moveTo(record, "unknown", "The executor stopped in mid-run. It is not run again; check what it changed."),
    events: [{ type: "alert", data: { kind: "unknown_outcome", message } }],
  };
}
