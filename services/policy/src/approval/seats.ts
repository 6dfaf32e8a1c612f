import { type Bus, type Seat, seatsBucket } from "#bus";

interface Reseating<Result> {
  /** Absent to leave them as they are. */
  seats?: Seat[];
  result: Result;
}

const turns = new Map<string, Promise<unknown>>();

/** Changes an agent's seats atomically. Changes within one replica take turns, so that a burst does not collide. */
export function reseat<Result>(
  bus: Bus,
  agent: string,
  change: (seats: Seat[]) => Reseating<Result> | Promise<Reseating<Result>>,
): Promise<Result> {
  const apply = async (): Promise<Result> => {
    const store = await bus.store(seatsBucket);
    for (;;) {
      const { value = [], revision } = await store.entry(agent);
      const { seats, result } = await change(value.filter(({ until }) => until > Date.now()));
      if (!seats || (await store.swap(agent, seats, revision))) return result;
    }
  };
  const turn = (turns.get(agent)?.then(apply, apply) ?? apply()).finally(() => {
    if (turns.get(agent) === turn) turns.delete(agent);
  });
  turns.set(agent, turn);
  return turn;
}

/** How long an answer waits for the agent to come back with the same action. */
export const ANSWER_KEPT_MS = 30 * 60_000;

export function seatUntil(deadline: string): number {
  return Date.parse(deadline) + ANSWER_KEPT_MS;
}
