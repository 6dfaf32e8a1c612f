import { setTimeout as sleep } from "node:timers/promises";
import { alertResponsesQueue, consume, pendingBucket, runningBucket, stopHalt, tightenedBucket } from "#bus";
import { isoTime, newEvent, type ProposalRef, type StopTarget, stopsSubject } from "#protocol";
import type { Dependencies } from "../dependencies.ts";
import { moveTo } from "../step.ts";
import { BY_POLICY } from "./limits.ts";

/** The second sweep catches a request that was being stored during the first. */
const SWEEP_DELAYS_MS = [0, 400];
/** While a stop is in force, sweeps and notices are repeated, for writes that failed and agents that were away. */
const REPEAT_MS = 5000;
const DEFAULT_TIGHTENING_SECONDS = 3600;

async function cancelIfStopped({ ledger, memory, policy }: Dependencies, ref: ProposalRef): Promise<void> {
  if (!memory.stops.concerning(policy.current, ref.agent).some(({ kind }) => kind === "stop")) return;
  await ledger.advance(ref, "emergency stop", async (record) => {
    const stop = await memory.stopOn(record, ["stop"]);
    // The step that ordered the stop is being stored, and ends its own proposal.
    if (!stop || (stop.cause?.agent === record.agent && stop.cause.id === record.id)) return undefined;
    const { message, next } = stopHalt(stop);
    const extent =
      record.state === "running" ? "This action was ended, and may have run in part." : "This action will not run.";
    return { record: moveTo(record, "cancelled", `${extent} ${message} ${next}`) };
  });
}

/** Running actions come first: the executor kills a run as soon as its proposal has ended. */
async function sweep(dependencies: Dependencies): Promise<void> {
  if (!dependencies.memory.stops.all().some(({ kind }) => kind === "stop")) return;
  for (const bucket of [runningBucket, pendingBucket]) {
    const refs = await (await dependencies.bus.store(bucket)).values();
    // One record that cannot be written must not spare the others.
    for (const ref of refs) dependencies.bus.lifetime.track(cancelIfStopped(dependencies, ref));
  }
}

function tellAgents({ bus, agents, memory, policy }: Dependencies, target: StopTarget): void {
  for (const agent of target.agent ? [target.agent] : agents.values().map(({ name }) => name)) {
    bus.connection.publish(
      stopsSubject(agent),
      JSON.stringify({ stops: memory.stops.concerning(policy.current, agent) }),
    );
  }
}

async function remindAgents(dependencies: Dependencies): Promise<void> {
  const { agents, memory, policy } = dependencies;
  if (memory.stops.all().length === 0) return;
  for (const { name, revoked } of agents.values()) {
    const isStopped = !revoked && memory.stops.concerning(policy.current, name).some(({ kind }) => kind === "stop");
    if (isStopped) tellAgents(dependencies, { agent: name });
  }
}

/** Every replica ends what a stop covers, on hearing of it and on starting, so none depends on another being alive. */
export async function serveStops(dependencies: Dependencies): Promise<void> {
  const { bus, memory } = dependencies;
  const sweepSoon = (): void => {
    for (const delay of SWEEP_DELAYS_MS) {
      const due = sleep(delay, true, { signal: bus.lifetime.stopping }).catch(() => false);
      bus.lifetime.track(due.then((isDue) => (isDue ? sweep(dependencies) : undefined)));
    }
  };
  memory.whenStopsChange((target) => {
    sweepSoon();
    tellAgents(dependencies, target);
  });
  sweepSoon();
  const repeating = setInterval(() => {
    for (const task of [sweep, remindAgents]) bus.lifetime.track(task(dependencies));
  }, REPEAT_MS);
  bus.lifetime.whenStopping(() => clearInterval(repeating));

  const tightened = await bus.store(tightenedBucket);
  await consume(
    bus,
    alertResponsesQueue,
    async ({ agent, response, seconds = DEFAULT_TIGHTENING_SECONDS, reason }, input) => {
      if (response === "stop") return void (await memory.stops.stop({ agent, kind: "stop", by: BY_POLICY, reason }));
      const until = Date.now() + seconds * 1000;
      await tightened.update(agent, (current = 0) => Math.max(current, until));
      await bus.record(newEvent({ type: "tightened", data: { until: isoTime(until), reason } }, { agent }, input));
    },
  );
}
