import { agentsBucket, type Bus, ballotsBucket, Mirror, peopleBucket } from "#bus";
import { type ProposalRef, type Status, updatesPrefix } from "#protocol";

/** With no id, every open request of the agent may look different now, and with no agent, every one at all. */
export type Listener = (changed: Partial<ProposalRef>) => void;

async function watchAll(bus: Bus, tell: Listener, onGap: () => void): Promise<() => void> {
  const [ballots, people, agents] = await Promise.all([
    bus.store(ballotsBucket),
    bus.store(peopleBucket),
    bus.store(agentsBucket),
  ]);
  // Requests are listed from the mirrors, which may not have heard yet.
  const [knownPeople, knownAgents] = await Promise.all([
    Mirror.shared(bus, peopleBucket),
    Mirror.shared(bus, agentsBucket),
  ]);
  const watches = [
    ballots.watch(({ value: [vote] = [] }) => vote && tell(JSON.parse(vote.payload)), onGap),
    people.watch(({ key }) => void knownPeople.refresh(key).then(() => tell({}), onGap), onGap),
    agents.watch(({ key }) => void knownAgents.refresh(key).then(() => tell({ agent: key }), onGap), onGap),
  ];
  const stops = await Promise.all(watches).catch((error: unknown) => {
    for (const watch of watches) watch.then((stop) => stop(), onGap);
    throw error;
  });
  const unsubscribe = bus.subscribe(`${updatesPrefix("*")}.*`, async (message) => {
    const { agent, id, approval } = message.json<Status>();
    if (approval && !approval.joined) tell({ agent, id });
  });
  await bus.connection.flush().catch(onGap);
  return () => {
    for (const stop of [unsubscribe, ...stops]) stop();
  };
}

interface Round {
  listeners: Set<Listener>;
  watching: Promise<() => void>;
}

export interface Listening {
  /** False once a change may have been missed. */
  isWhole(): boolean;
  stop(): void;
}

/** Every proposal has updates, so the gateway takes them only while a browser listens. */
export function requestChanges(bus: Bus): (listener: Listener) => Promise<Listening> {
  let current: Round | undefined;
  const end = (round: Round | undefined): void => {
    if (current === round) current = undefined;
    round?.listeners.clear();
    round?.watching.then(
      (stop) => stop(),
      () => {},
    );
  };
  const begin = (): Round => {
    const listeners = new Set<Listener>();
    const tell: Listener = (changed) => {
      for (const listener of listeners) listener(changed);
    };
    const round: Round = { listeners, watching: watchAll(bus, tell, () => end(round)) };
    round.watching.catch(() => end(round));
    return round;
  };
  bus.onReconnect(() => end(current));
  return async (listener) => {
    current ??= begin();
    const round = current;
    round.listeners.add(listener);
    await round.watching;
    return {
      isWhole: () => current === round,
      stop: () => void (round.listeners.delete(listener) && round.listeners.size === 0 && end(round)),
    };
  };
}
