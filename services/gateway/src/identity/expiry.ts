import { setTimeout as sleep } from "node:timers/promises";
import {
  type Agent,
  agentsBucket,
  type Bus,
  Mirror,
  pendingBucket,
  peopleBucket,
  revokeGrants,
  runningBucket,
} from "#bus";
import { hasExpired } from "#lifecycle";
import { newEvent, sha256 } from "#protocol";
import { isRemovable } from "./credentials.ts";
import type { NatsRefusals } from "./nats-refusals.ts";

const BY_EXPIRY = "expiry";
const ROUND_MS = 2000;
const AT_ONCE = 50;

/**
 * Tidies up after credentials that have run out, which every service refuses by its own clock already. Only the NATS
 * credentials that a rotation replaced need this to end. Each replica does it, and every step is safe to repeat.
 */
export async function sweepExpired(bus: Bus, nats: NatsRefusals): Promise<void> {
  const { stopping } = bus.lifetime;
  const deleted = new Set<string>();
  const agents = await Mirror.open(bus, agentsBucket, (name, agent) => void (agent ?? deleted.add(name)));
  const tasks = [
    () => nats.tellIfChanged(agents.values()),
    () => purge(bus, deleted),
    () => removeAgents(bus, agents.values()),
    () => revokePeople(bus),
  ];
  const loop = async (): Promise<void> => {
    while (await sleep(ROUND_MS, true, { signal: stopping }).catch(() => false)) {
      for (const task of tasks)
        await task().catch((err: unknown) => bus.log.debug({ err }, "A sweep of expired credentials failed."));
    }
  };
  bus.lifetime.track(loop());
}

async function inTurns<Item>(items: Item[], work: (item: Item) => Promise<void>): Promise<void> {
  for (let start = 0; start < items.length; start += AT_ONCE)
    await Promise.all(items.slice(start, start + AT_ONCE).map(work));
}

/** A round after the deletion, by when every mirror has heard of it. */
async function purge(bus: Bus, deleted: Set<string>): Promise<void> {
  const store = await bus.store(agentsBucket);
  await inTurns([...deleted], async (name) => {
    const entry = await store.entry(name);
    if (!entry.value && entry.revision > 0) await store.purge(entry);
    deleted.delete(name);
  });
}

async function removeAgents(bus: Bus, all: Agent[]): Promise<void> {
  const now = Date.now();
  const due = new Set(all.filter((agent) => isRemovable(agent, now)).map(({ name }) => name));
  if (due.size === 0) return;
  // An open proposal needs its agent's workspace, and the person for whom it acts.
  for (const bucket of [pendingBucket, runningBucket]) {
    for (const { agent } of await (await bus.store(bucket)).values()) due.delete(agent);
  }
  await revokeGrants(bus, BY_EXPIRY, ({ agent }) => due.has(agent));
  const store = await bus.store(agentsBucket);
  await inTurns([...due], async (name) => {
    const { value: agent, revision } = await store.entry(name);
    if (!agent?.expiresAt || !isRemovable(agent, now)) return;
    const id = `expired/${sha256(`${name} ${agent.tokenHash} ${agent.expiresAt}`)}`;
    await bus.record(newEvent({ type: "agent_expired", data: { expiredAt: agent.expiresAt } }, { agent: name }, id));
    await store.deleteAt(name, revision);
  });
}

/** People stay on the list, so that a chat id of theirs does not pass for a stranger's. */
async function revokePeople(bus: Bus): Promise<void> {
  const [known, store] = [await Mirror.shared(bus, peopleBucket), await bus.store(peopleBucket)];
  for (const { name } of known.values().filter((person) => !person.revoked && hasExpired(person, Date.now()))) {
    const { value: person, revision } = await store.entry(name);
    if (!person || person.revoked || !hasExpired(person, Date.now())) continue;
    await revokeGrants(bus, BY_EXPIRY, ({ by }) => by === name);
    const event = newEvent(
      { type: "person_revoked", data: { name, by: BY_EXPIRY } },
      {},
      `expired/${sha256(person.tokenHash)}`,
    );
    // Dated so that it cannot pass for the revocation of a namesake who is being added now.
    await bus.record({ ...event, time: person.expiresAt ?? event.time });
    await store.swap(name, { ...person, revoked: true }, revision);
  }
}
