import { randomUUID } from "node:crypto";
import type { ServiceContext } from "#bus";
import {
  agentsBucket,
  claimsQueue,
  consume,
  type Grant,
  grantStatement,
  grantsQueue,
  type Outcome,
  outcomesQueue,
  type ProposalDetail,
  Proposals,
  parcel,
  RetryLater,
  refOf,
  runAliveCall,
} from "#bus";
import { type ActionOf, actionDigest, isFinal, type Result, type Status, sha256, updatesSubject } from "#protocol";
import { probeSandbox, runContained } from "#sandbox";

const TIME_LIMIT_MS = 10 * 60_000;
const RECHECK_MS = 5000;

type Runnable = ProposalDetail & { action: ActionOf<"shell" | "file">; workspace: string; cwd: string };

/** Runs granted actions in the sandbox, each at most once. */
export async function start({ bus, keyring, env, stateDir }: ServiceContext): Promise<void> {
  const proposals = await Proposals.open(bus, keyring);
  const agents = await bus.store(agentsBucket);
  const bwrap = env.HOLDPOINT_BWRAP;
  const sandbox = await probeSandbox(bwrap);
  const report = (outcome: Outcome): Promise<void> => bus.send(parcel(outcomesQueue, outcome));

  /** The action that a grant is for, or the reason why it cannot run. */
  const prepare = async (grant: Grant): Promise<Runnable | string> => {
    const detail = await proposals.vault.open((await proposals.get(grant)).detail);
    const { action } = detail.proposal;
    const { workspace, cwd } = detail.context;
    const digest = actionDigest({ agent: grant.agent, action, context: detail.context, execute: true });
    if (digest !== grant.digest || !workspace || !cwd) return "The stored action is not the one that was granted.";
    if (Date.parse(grant.expiresAt) < Date.now()) return "Its grant expired before an executor took it.";
    if ((await agents.get(grant.agent))?.revoked !== false) return "Its agent has been revoked.";
    if (!sandbox.usable) return `There is no sandbox on this machine: ${sandbox.problem}`;
    if (action.kind !== "shell" && action.kind !== "file") return "The executor runs only shell and file actions.";
    return { ...detail, action, workspace, cwd };
  };

  const execute = async (runnable: Runnable, cancelled: AbortSignal): Promise<Result> => {
    const signal = AbortSignal.any([cancelled, bus.lifetime.stopping, AbortSignal.timeout(TIME_LIMIT_MS)]);
    return runContained({ ...runnable, hidden: [stateDir], bwrap: bwrap ?? "bwrap", signal });
  };

  /** A grant comes again while its proposal is running only if the executor that holds it has gone silent. */
  const checkOn = async (grant: Grant, run: string): Promise<void> => {
    const alive = await bus.call(runAliveCall, null, { key: run, timeoutMs: RECHECK_MS }).catch(() => false);
    if (alive) throw new RetryLater(RECHECK_MS);
    await report({ ...refOf(grant), type: "lost", run });
  };

  await consume(bus, grantsQueue, async (signed) => {
    const grant = keyring.verify(grantStatement, signed);
    if (!grant) return bus.log.error("Dropped a grant that the policy service did not sign.");
    const record = await proposals.find(grant);
    if (!record || isFinal(record.state)) return;
    if (record.execution) return checkOn(grant, record.execution.run);
    const runnable = await prepare(grant);
    if (typeof runnable === "string") return report({ ...refOf(grant), type: "refused", why: runnable });

    const run = randomUUID();
    const cancellation = new AbortController();
    const stopAnswering = bus.answer(runAliveCall, () => true as const, run);
    const stopListening = bus.subscribe(updatesSubject(grant.agent, grant.id), async (update) => {
      if (isFinal(update.json<Status>().state)) cancellation.abort();
    });
    try {
      const claimed = await bus.ask(claimsQueue, { ...refOf(grant), run });
      if (claimed.run !== run) throw new RetryLater(RECHECK_MS);
      const result = await execute(runnable, cancellation.signal);
      const outputHash = sha256(result.stdout + result.stderr);
      const sealed = await proposals.vault.seal(result);
      await report({ ...refOf(grant), type: "finished", run, exitCode: result.exitCode, result: sealed, outputHash });
    } finally {
      stopAnswering();
      stopListening();
    }
  });
}
