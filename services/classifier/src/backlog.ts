import { type Bus, eventsQueue, metrics, streamOf } from "#bus";
import { type ErrorReply, HoldpointError, isoTime, newEvent, toErrorReply } from "#protocol";

const CHECK_MS = 250;
/** The rest is left for the proposals that are under way, so that they can end on the record. */
const FULL = 0.9;

const REFUSAL = toErrorReply(
  new HoldpointError(
    "unavailable",
    "The audit backlog is full, so nothing new is decided. Tell your operator to check the audit service and ClickHouse.",
  ),
);

/** How many of each agent's proposals were refused and are not yet on the record. */
type Refusals = Map<string, { count: number; since: string }>;

/** Returns a function that gives the refusal for an agent's new proposal while its events could not be kept. */
export async function watchBacklog(bus: Bus): Promise<(agent: string) => ErrorReply | undefined> {
  const refusals: Refusals = new Map();
  let full = false;
  const check = async (): Promise<void> => {
    const { state, config } = await bus.manager.streams.info(streamOf(eventsQueue));
    const nowFull = config.max_bytes > 0 && state.bytes >= config.max_bytes * FULL;
    if (nowFull && !full) bus.log.error("The audit backlog is full. Proposals are refused until it drains.");
    full = nowFull;
    if (!full) await recordRefusals(bus, refusals);
  };
  await check();
  // Without NATS nothing is decided either, so a failed check needs no answer of its own.
  const timer = setInterval(() => check().catch(() => undefined), CHECK_MS);
  bus.lifetime.whenStopping(() => clearInterval(timer));
  bus.lifetime.onClose(() => recordRefusals(bus, refusals));
  return (agent) => {
    if (!full) return undefined;
    metrics.turnedAway.inc();
    const { count = 0, since = isoTime() } = refusals.get(agent) ?? {};
    if (count === 0) bus.log.warn({ agent }, "Refused an agent's proposal, because the audit backlog is full.");
    refusals.set(agent, { count: count + 1, since });
    return REFUSAL;
  };
}

/** One event for each agent. The log has the counts too, in case this fails. */
async function recordRefusals(bus: Bus, refusals: Refusals): Promise<void> {
  const counted = [...refusals];
  refusals.clear();
  await Promise.all(
    counted.map(([agent, tally]) => {
      bus.log.warn({ agent, ...tally }, "Proposals were refused while the audit backlog was full.");
      return bus.record(
        newEvent({ type: "refused", data: { ...REFUSAL.error, verb: "propose", ...tally } }, { agent }),
      );
    }),
  );
}
