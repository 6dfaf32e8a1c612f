import { endElevation } from "#bus";
import { endOf, type StoredElevation } from "#lifecycle";
import type { Dependencies } from "./dependencies.ts";

const ROUND_MS = 1000;

/** An end is for good, so it does not rest on mirrors that may only be behind. */
async function endNow(dependencies: Dependencies, stored: StoredElevation): Promise<void> {
  const { bus, agents, people } = dependencies;
  const { id, agent, by, approvers } = stored.elevation;
  await Promise.all([agents.refresh(agent), ...[by, ...approvers].map((name) => people.refresh(name))]);
  const end = endOf(stored, dependencies, Date.now());
  if (end) await endElevation(bus, id, end);
}

/** Records the end of each elevation that is over. Decisions do not wait for this, and any replica may do it. */
export function watchElevations(dependencies: Dependencies): void {
  const { bus, elevations } = dependencies;
  let isBusy = false;
  const round = async (): Promise<void> => {
    const over = elevations.values().filter((each) => !each.isEndRecorded && endOf(each, dependencies, Date.now()));
    for (const stored of over) await endNow(dependencies, stored);
  };
  const timer = setInterval(() => {
    if (isBusy) return;
    isBusy = true;
    bus.lifetime.track(round().finally(() => (isBusy = false)));
  }, ROUND_MS);
  bus.lifetime.whenStopping(() => clearInterval(timer));
}
