import type { ChildProcess } from "node:child_process";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { encodeEvents, eventsQueue, subjectOf } from "#bus";
import type { AuditEvent, AuditReply } from "#protocol";
import { eventsOf, everydayAct, seeded } from "./fleet.ts";
import { Rig } from "./rig.ts";
import { report } from "./target.ts";

const TARGET_RATE = 20_000;
const BACKLOG_PROPOSALS = 50_000;
const STEADY_SECONDS = 15;
const TICK_MS = 50;
const random = seeded(1);

const proposals = (count: number): AuditEvent[][] =>
  Array.from({ length: count }, () => eventsOf(everydayAct(`agent-${Math.floor(random() * 200)}`, Date.now(), random)));

/** Of all the process's threads, so the embedded engine is included. */
function cpuMicroseconds({ pid }: ChildProcess): number {
  const [user, system] = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1]?.split(" ").slice(11) ?? [];
  return (Number(user) + Number(system)) * 10_000;
}

async function withRig(work: (rig: Rig) => Promise<void>): Promise<void> {
  const rig = await Rig.start();
  await work(rig).finally(() => rig.stop());
}

/** A backlog that gathered slowly has a message for each step of a proposal. One that gathered under load is packed. */
export async function drain(): Promise<void> {
  await withRig((rig) =>
    drainOne(rig, "two events a message", (acts) =>
      acts
        .flatMap((act) => [act.slice(0, 2), act.slice(2)])
        .map((step) => rig.bus.stream.publish(subjectOf(eventsQueue), encodeEvents(step))),
    ),
  );
  await withRig((rig) => drainOne(rig, "packed", (acts) => acts.map((act) => rig.bus.record(...act))));
}

async function drainOne(rig: Rig, shape: string, send: (acts: AuditEvent[][]) => Promise<unknown>[]): Promise<void> {
  let events = 0;
  for (let sent = 0; sent < BACKLOG_PROPOSALS; sent += 250) {
    const acts = proposals(250);
    await Promise.all(send(acts));
    events += acts.flat().length;
  }
  const messages = await rig.backlog();
  const service = await rig.serve("audit");
  const [started, cpu] = [performance.now(), cpuMicroseconds(service)];
  while ((await rig.backlog()) > 0) await sleep(TICK_MS);
  const rate = Math.round((1000 * events) / (performance.now() - started));
  const each = Math.round((cpuMicroseconds(service) - cpu) / events);
  const stored = (await rig.ask<AuditReply<"chain">>("chain")).events;
  report(
    `drain, ${shape}: ${events} events in ${messages} messages, ${stored} stored, ${rate} a second, ${each} µs of CPU each`,
    stored === events && rate >= TARGET_RATE,
  );
}

/** What the service costs while it keeps up. */
export function steady(): Promise<void> {
  return withRig(async (rig) => {
    const service = await rig.serve("audit");
    for (const perTick of [0, 1, 50]) {
      const [started, cpu] = [performance.now(), cpuMicroseconds(service)];
      let events = 0;
      for (let ms = TICK_MS; ms <= STEADY_SECONDS * 1000; ms += TICK_MS) {
        const acts = proposals(perTick);
        await Promise.all(acts.map((act) => rig.bus.record(...act)));
        events += acts.flat().length;
        await sleep(started + ms - performance.now());
      }
      await rig.ask("alerts");
      const seconds = (performance.now() - started) / 1000;
      const share = (cpuMicroseconds(service) - cpu) / seconds / 10_000;
      console.log(`steady: ${Math.round(events / seconds)} events a second take ${share.toFixed(1)}% of a core`);
    }
  });
}
