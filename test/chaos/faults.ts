import { setTimeout as sleep } from "node:timers/promises";
import { type Fleet, SERVICES } from "./fleet.ts";
import type { Member } from "./member.ts";
import { pick, type Random, shuffled } from "./random.ts";

const KINDS = [...SERVICES, "nats", "temporal"];
const HARMS = ["kill", "restart", "pause"] as const;

export interface Fault {
  kind: string;
  harm: (typeof HARMS)[number];
  /** Which of its kind, from 0 to 1. */
  which: number;
  /** A long pause outlasts the time after which a replica's work goes to another, and it then wakes with that work. */
  pauseMs: number;
  /** When it really began and ended. */
  from?: number;
  until?: number;
}

/** Waves of faults. Each round harms every kind of process once, and three rounds harm each in every way. */
export function planFaults(rounds: number, atOnce: number, random: Random): Fault[][] {
  const order = shuffled(random, KINDS);
  return Array.from({ length: rounds }).flatMap((_, round) => {
    const faults = shuffled(random, KINDS).map((kind) => ({
      kind,
      harm: HARMS[(order.indexOf(kind) + round) % HARMS.length],
      which: random(),
      pauseMs: 1000 + random() * 13_000,
    }));
    return Array.from({ length: Math.ceil(KINDS.length / atOnce) }, () => faults.splice(0, atOnce));
  });
}

async function harm(member: Member, { kind, harm, pauseMs }: Fault) {
  if (harm === "pause") return member.pauseUntil(sleep(pauseMs));
  const { code } = await member.stop(harm === "kill" ? "SIGKILL" : "SIGTERM");
  if (harm === "restart" && SERVICES.includes(kind) && code !== 0) {
    member.mishaps.push(`${member.plan.name} answered SIGTERM with ${code}`);
  }
  await member.start();
}

/** Resolves once everything is back. */
export async function strike(fleet: Fleet, wave: Fault[]) {
  const inflict = async (fault: Fault) => {
    fault.from = Date.now();
    await harm(
      pick(() => fault.which, fleet.of(fault.kind)),
      fault,
    );
    if (fault.kind === "nats") await fleet.natsIsWhole();
    fault.until = Date.now();
  };
  await Promise.all(wave.map(inflict));
}
