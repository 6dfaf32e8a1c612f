import { setTimeout as sleep } from "node:timers/promises";
import type { Member } from "./fleet.ts";

export type Random = () => number;

/** Park and Miller's generator: the same seed gives the same plan. */
export function seeded(seed: number): Random {
  let state = (seed * 7919 + 104_729) % 2_147_483_647;
  return () => {
    state = (state * 48_271) % 2_147_483_647;
    return state / 2_147_483_647;
  };
}

export function pick<Item>(random: Random, items: Item[]): Item {
  return items[Math.floor(random() * items.length)];
}

/** A long pause outlasts the time after which a replica's work goes to another, and it then wakes with that work. */
const FAULTS = {
  kill: (member: Member) => member.process.stop("SIGKILL").then(() => member.start()),
  restart: (member: Member) => member.process.stop("SIGTERM").then(() => member.start()),
  async pause(member: Member, ms: number) {
    member.process.child.kill("SIGSTOP");
    await sleep(ms);
    member.process.child.kill("SIGCONT");
  },
};

/** Harms one process at a time, every kind of it in each round, while `goOn` holds. Resolves with all of them back. */
export async function injectFaults(members: Member[], random: Random, goOn: (faultsSoFar: number) => boolean) {
  const done: string[] = [];
  let round: string[] = [];
  while (goOn(done.length)) {
    if (round.length === 0) round = [...new Set(members.map(({ kind }) => kind))];
    const [kind] = round.splice(Math.floor(random() * round.length), 1);
    const member = pick(
      random,
      members.filter((each) => each.kind === kind),
    );
    const fault = pick(random, ["kill", "kill", "restart", "pause"]);
    await FAULTS[fault](member, 1000 + random() * 11_000);
    done.push(`${fault} ${kind}`);
    await sleep(random() * 2000);
  }
  return done;
}
