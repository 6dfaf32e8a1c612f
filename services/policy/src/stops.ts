import { alertResponsesQueue, consume, pendingBucket, runningBucket, stopEndingsQueue, tightenedBucket } from "#bus";
import { BY_POLICY } from "#lifecycle";
import { isoTime, newEvent, type StopTarget, stopsSubject } from "#protocol";
import { endIfStopped } from "./commands.ts";
import type { Dependencies } from "./dependencies.ts";
import type { Ledger } from "./ledger.ts";

/** While a stop is in force, sweeps and notices are repeated, for writes that failed and agents that were away. */
const REPEAT_MS = 5000;
const DEFAULT_TIGHTENING_SECONDS = 3600;

/** Running actions come first: the executor kills a run as soon as its proposal has ended. */
export async function sweep(dependencies: Dependencies): Promise<void> {
  if (!dependencies.stops.all().some(({ kind }) => kind === "stop")) return;
  for (const bucket of [runningBucket, pendingBucket]) {
    const refs = await (await dependencies.bus.store(bucket)).values();
    await Promise.all(refs.map((ref) => endIfStopped(dependencies, ref)));
  }
}

function tellAgents({ bus, agents, stops, policy }: Dependencies, target: StopTarget): void {
  for (const agent of target.agent ? [target.agent] : agents.values().map(({ name }) => name)) {
    bus.connection.publish(stopsSubject(agent), JSON.stringify({ stops: stops.concerning(policy.current, agent) }));
  }
}

async function remindAgents(dependencies: Dependencies): Promise<void> {
  const { agents, stops, policy } = dependencies;
  if (stops.all().length === 0) return;
  for (const { name, revoked } of agents.values()) {
    const isStopped = !revoked && stops.concerning(policy.current, name).some(({ kind }) => kind === "stop");
    if (isStopped) tellAgents(dependencies, { agent: name });
  }
}

/** Every replica looks for what a stop covers, on hearing of it and on starting, so none depends on another. */
export async function serveStops(dependencies: Dependencies, ledger: Ledger): Promise<void> {
  const { bus, stops } = dependencies;
  await ledger.serve(stopEndingsQueue, async ({ stop, ...ref }, delivery) => {
    await ledger.apply(ref, delivery, { type: "stop", stop });
  });
  stops.onChange((target) => {
    bus.lifetime.track(sweep(dependencies));
    tellAgents(dependencies, target);
  });
  bus.lifetime.track(sweep(dependencies));
  const repeating = setInterval(() => {
    for (const task of [sweep, remindAgents]) bus.lifetime.track(task(dependencies));
  }, REPEAT_MS);
  bus.lifetime.whenStopping(() => clearInterval(repeating));

  const tightened = await bus.store(tightenedBucket);
  await consume(bus, alertResponsesQueue, async ({ agent, response, seconds, reason }, { id }) => {
    if (response === "stop") return void (await stops.stop({ agent, kind: "stop", by: BY_POLICY, reason }));
    const until = Date.now() + (seconds ?? DEFAULT_TIGHTENING_SECONDS) * 1000;
    await tightened.update(agent, (current = 0) => Math.max(current, until));
    await bus.record(newEvent({ type: "tightened", data: { until: isoTime(until), reason } }, { agent }, id));
  });
}
