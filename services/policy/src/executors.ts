import { claimsQueue, discardsQueue, messageTo, outcomesQueue, redirectCall } from "#bus";
import { eventSubject, type Input, redirectPreview } from "#lifecycle";
import { newEvent } from "#protocol";
import type { Dependencies } from "./dependencies.ts";
import type { Applied, Ledger } from "./ledger.ts";
import { inWorld } from "./world.ts";

/** Takes executors' claims and outcomes, and judges their redirects. */
export async function serveExecutors(dependencies: Dependencies, ledger: Ledger): Promise<void> {
  const { bus, proposals } = dependencies;
  await ledger.serve(claimsQueue, async (claim, delivery) => {
    const { run, changed } = claim;
    const input: Input = changed
      ? { type: "recheck", permit: claim, facts: await proposals.vault.open(changed) }
      : { type: "claim", permit: claim, run };
    return runOf(await ledger.apply(claim, delivery, input));
  });
  await ledger.serve(outcomesQueue, async (outcome, delivery) => {
    const applied = await ledger.apply(outcome, delivery, { type: "outcome", outcome });
    const { execution } = applied.record ?? {};
    // The proposal was cancelled while its changes were being measured.
    if (execution && "held" in outcome && execution.changeSet !== outcome.run) {
      await bus.send(messageTo(discardsQueue, { changeSet: outcome.run }, { key: execution.pool }));
    }
    return runOf(applied);
  });
  bus.answer(redirectCall, async ({ action, ...ref }) => {
    const record = await proposals.get(ref);
    const { objection, ...data } = await inWorld(dependencies, ref, (world) => redirectPreview(record, action, world));
    await bus.record(newEvent({ type: "redirected", data }, eventSubject(record)));
    return { objection };
  });
}

function runOf({ record }: Applied): { run?: string } {
  return { run: record?.state === "running" ? record.execution?.run : undefined };
}
