import { type Bus, type Environment, eventsQueue, fullDisk, keepReserve, metrics, streamOf } from "#bus";
import { type ErrorReply, HoldpointError, isoTime, newEvent, toErrorReply } from "#protocol";

const CHECK_MS = 250;
/** The rest is left for the proposals that are under way, so that they can end on the record. */
const FULL = 0.9;

const BACKLOG_FULL = new HoldpointError(
  "unavailable",
  "The audit backlog is full, so nothing new is decided. Tell your operator to check the audit service and ClickHouse.",
);

/** How many of each agent's proposals were refused and are not yet on the record, and why the first was. */
type Refusals = Map<string, { count: number; since: string; refusal: ErrorReply }>;

/** Returns a function that gives the refusal for an agent's new proposal while it or its events could not be kept. */
export async function watchRoom(bus: Bus, env: Environment): Promise<(agent: string) => ErrorReply | undefined> {
  const refusals: Refusals = new Map();
  let backlog: HoldpointError | undefined;
  let lack: HoldpointError | undefined;
  const note = (): void => {
    const disk = fullDisk(env);
    const now = disk ?? backlog;
    if (now && !lack) bus.log.error(now.message);
    if (lack && !now) bus.log.warn("There is room again, and proposals are decided.");
    lack = now;
    bus.serving = !disk;
  };
  const check = async (): Promise<void> => {
    note();
    const { state, config } = await bus.manager.streams.info(streamOf(eventsQueue));
    backlog = config.max_bytes > 0 && state.bytes >= config.max_bytes * FULL ? BACKLOG_FULL : undefined;
    note();
    if (lack) return;
    keepReserve(env);
    await recordRefusals(bus, refusals);
  };
  await check();
  // Without NATS nothing is decided either, so a failed check needs no answer of its own.
  const timer = setInterval(() => check().catch(() => undefined), CHECK_MS);
  bus.lifetime.whenStopping(() => clearInterval(timer));
  bus.lifetime.onClose(() => recordRefusals(bus, refusals));
  return (agent) => {
    note();
    if (!lack) return undefined;
    metrics.turnedAway.inc();
    const refusal = toErrorReply(lack);
    const first = refusals.get(agent) ?? { count: 0, since: isoTime(), refusal };
    if (first.count === 0) bus.log.warn({ agent }, "Refused an agent's proposal, because there is no room for it.");
    refusals.set(agent, { ...first, count: first.count + 1 });
    return refusal;
  };
}

/** One event for each agent. The log has the counts too, in case this fails. */
async function recordRefusals(bus: Bus, refusals: Refusals): Promise<void> {
  const counted = [...refusals];
  refusals.clear();
  await Promise.all(
    counted.map(([agent, { refusal, ...tally }]) => {
      bus.log.warn({ agent, ...tally }, "Proposals were refused while there was no room.");
      return bus.record(
        newEvent({ type: "refused", data: { ...refusal.error, verb: "propose", ...tally } }, { agent }),
      );
    }),
  );
}
