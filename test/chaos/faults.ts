import { setTimeout as sleep } from "node:timers/promises";
import { DISK_MEBIBYTES, type Fleet, SERVICES } from "./fleet.ts";
import type { Member } from "./member.ts";
import { partitionUntil } from "./network.ts";
import { pick, type Random, shuffled } from "./random.ts";

const SIGNALS = ["kill", "restart", "pause"];

/** The harms that each kind of process can come to. */
export type Harms = Record<string, string[]>;
export const ON_LOOPBACK: Harms = Object.fromEntries([...SERVICES, "nats", "temporal"].map((kind) => [kind, SIGNALS]));
/** `cut` parts a host from all others, and `split` a NATS node from its peers but not its clients. `fill` fills a disk. */
export const WHEN_SPREAD: Harms = {
  ...Object.fromEntries(SERVICES.map((kind) => [kind, [...SIGNALS, "cut"]])),
  chat: SIGNALS,
  temporal: SIGNALS,
  executor: [...SIGNALS, "cut", "fill"],
  nats: [...SIGNALS, "cut", "split", "fill"],
  clickhouse: ["kill", "outage", "pause", "fill"],
};
const OUTAGE_MS = 30_000;

export interface Fault {
  kind: string;
  harm: string;
  /** Which of its kind, from 0 to 1. */
  which: number;
  /** How long it lasts. A long one outlasts the time after which a replica's work goes to another, and it then wakes with that work. */
  pauseMs: number;
  /** When it really began and ended. */
  from?: number;
  until?: number;
}

/** Waves of faults. Each round harms every kind of process once, and in another way than the round before. */
export function planFaults(harms: Harms, rounds: number, atOnce: number, random: Random): Fault[][] {
  const kinds = Object.keys(harms);
  const order = shuffled(random, kinds);
  return Array.from({ length: rounds }).flatMap((_, round) => {
    const faults = shuffled(random, kinds).map((kind) => ({
      kind,
      harm: harms[kind][(order.indexOf(kind) + round) % harms[kind].length],
      which: random(),
      pauseMs: 1000 + random() * 13_000,
    }));
    return Array.from({ length: Math.ceil(kinds.length / atOnce) }, () => faults.splice(0, atOnce));
  });
}

async function harm(member: Member, peers: Member[], { kind, harm, pauseMs }: Fault) {
  const { host, disk } = member.plan;
  if (harm === "pause") return member.pauseUntil(sleep(pauseMs));
  // Long enough for the others to notice.
  const lasting = () => sleep(pauseMs + 6000);
  if (harm === "cut") return partitionUntil(lasting(), host);
  if (harm === "split")
    return partitionUntil(
      lasting(),
      host,
      peers.map(({ plan }) => plan.host),
    );
  if (harm === "fill") {
    disk.leave(0);
    await lasting();
    disk.leave(DISK_MEBIBYTES);
    // A cluster's node turns JetStream off when its disk is full, until it is restarted.
    if (kind !== "nats") return;
  }
  const { code } = await member.stop(harm === "kill" || harm === "outage" ? "SIGKILL" : "SIGTERM");
  if (harm === "restart" && SERVICES.includes(kind) && code !== 0) {
    member.mishaps.push(`${member.plan.name} answered SIGTERM with ${code}`);
  }
  if (harm === "outage") await sleep(OUTAGE_MS);
  await member.start();
}

/** Resolves once everything is back. */
export async function strike(fleet: Fleet, wave: Fault[]) {
  const inflict = async (fault: Fault) => {
    fault.from = Date.now();
    const member = pick(() => fault.which, fleet.of(fault.kind));
    await harm(
      member,
      fleet.of(fault.kind).filter((other) => other !== member),
      fault,
    );
    if (fault.kind === "nats") await fleet.natsIsWhole();
    fault.until = Date.now();
  };
  await Promise.all(wave.map(inflict));
}
