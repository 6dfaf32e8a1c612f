import {
  type Claim,
  claimsQueue,
  consume,
  type Outcome,
  outcomesQueue,
  type ProposalRecord,
  poolOf,
  redirectCall,
} from "#bus";
import { isSecretPath, redactClause } from "#effects";
import { isoTime } from "#protocol";
import { isRehearsable } from "#sandbox";
import { revise } from "./approval/revise.ts";
import { hold } from "./approval.ts";
import type { Dependencies } from "./dependencies.ts";
import { awaitsExecutor, discardHeld, type Executed, isExecuted } from "./execution/grants.ts";
import { decideAgain } from "./execution/measured.ts";
import { judgeRedirect } from "./execution/redirects.ts";
import { decideOnRows } from "./execution/rows.ts";
import type { Judgement } from "./judge.ts";
import { moveTo, type Step } from "./step.ts";

export { issueGrants } from "./execution/grants.ts";

/** How long an agent's first answer waits for a rehearsal, so that it can say `pending` and with what impact. */
const QUICK_REHEARSAL_MS = 2000;

/** Continues the first step of a proposal that the executor is to run, and that is not blocked. */
export async function sendToExecutor(dependencies: Dependencies, first: Step, judgement: Judgement): Promise<Step> {
  const { policy, question, ruling } = judgement;
  const { kind } = question.proposal.action;
  const rehearse =
    ruling.verdict === "ask" &&
    (kind === "shell" || kind === "file") &&
    policy.settings.sandbox !== "none" &&
    isRehearsable(question.effects, isSecretPath);
  // An approver's edit, or a revision, replaces an action that may have been rehearsed.
  const replaced =
    (first.record.approval || first.record.revised) && (await dependencies.proposals.find(first.record))?.execution;
  const { workspace } = question.context;
  const serial = (replaced?.serial ?? 0) + 1;
  const execution = {
    pool: poolOf(policy, workspace),
    workspace,
    task: rehearse ? "rehearse" : "run",
    serial,
  } as const;
  const record = { ...first.record, execution };
  const step = { ...first, record, parcels: [...(first.parcels ?? []), ...discardHeld(replaced)] };
  if (rehearse) {
    return { ...step, record: moveTo(record, "running", "It is being rehearsed, and will then wait for approval.") };
  }
  return ruling.verdict === "ask" ? hold(dependencies, step, judgement) : step;
}

/** The record with which to answer a proposal. */
export async function afterQuickRehearsal(
  { proposals }: Dependencies,
  record: ProposalRecord,
): Promise<ProposalRecord> {
  const isOver = ({ state, execution }: ProposalRecord): boolean =>
    state !== "running" || execution?.task !== "rehearse";
  return isOver(record) ? record : proposals.waitFor(record, isOver, QUICK_REHEARSAL_MS);
}

/** Each grant is claimed once, by one run. That single write is what makes execution at most once. */
export async function serveExecutors(dependencies: Dependencies): Promise<void> {
  const { bus, ledger } = dependencies;
  bus.answer(redirectCall, (request) => judgeRedirect(dependencies, request));
  await consume(bus, claimsQueue, async (claim, input) => {
    return runOf(await ledger.advance(claim, input, (current) => begin(dependencies, current, claim)));
  });
  await consume(bus, outcomesQueue, async (outcome, input) => {
    const record = await ledger.advance(outcome, input, (current) =>
      isExecuted(current) && current.execution.run === outcome.run && current.state === "running"
        ? conclude(dependencies, current, outcome)
        : undefined,
    );
    // The proposal was cancelled while its changes were being measured.
    if (record?.execution && "held" in outcome && record.execution.changeSet !== outcome.run) {
      for (const each of discardHeld({ ...record.execution, changeSet: outcome.run })) await bus.send(each);
    }
    return runOf(record);
  });
}

function runOf(record: ProposalRecord | undefined): { run?: string } {
  return { run: record?.state === "running" ? record.execution?.run : undefined };
}

async function begin(dependencies: Dependencies, record: ProposalRecord, claim: Claim): Promise<Step | undefined> {
  const { digest, serial, run, changed } = claim;
  if (!awaitsExecutor(record) || record.digest !== digest || record.execution.serial !== serial) return undefined;
  if (changed) return revise(dependencies, record, await dependencies.proposals.vault.open(changed));
  const { task, startedAt } = record.execution;
  const running = task === "rehearse" ? record : moveTo(record, "running", "It is running. Wait for its result.");
  return {
    record: { ...running, execution: { ...record.execution, run, startedAt: startedAt ?? isoTime() } },
    events: task === "apply" ? [] : [{ type: "started", data: { run } }],
  };
}

function conclude(dependencies: Dependencies, record: Executed, outcome: Outcome): Step | Promise<Step> {
  if (outcome.type === "lost") return lose(record);
  if (outcome.type === "counted") return decideOnRows(dependencies, record, outcome);
  if (outcome.type === "finished") return decideAgain(dependencies, record, outcome);
  return { record: moveTo(record, "failed", `The executor refused it. ${redactClause(outcome.why)}`) };
}

export function lose(record: ProposalRecord): Step {
  if (record.execution?.task === "rehearse") {
    return { record: moveTo(record, "failed", "Its rehearsal never finished. Nothing changed; propose it again.") };
  }
  const message = `The executor stopped while running ${record.id} for ${record.agent}. Check what it changed.`;
  return {
    record: moveTo(record, "unknown", "The executor stopped in mid-run. It is not run again; check what it changed."),
    events: [{ type: "alert", data: { kind: "unknown_outcome", message } }],
  };
}
