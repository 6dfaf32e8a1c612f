import { type Bus, eventsQueue, metrics, streamOf } from "#bus";
import { type ErrorReply, HoldpointError, toErrorReply } from "#protocol";

const CHECK_MS = 250;
/** The rest is left for the proposals that are under way, so that they can end on the record. */
const FULL = 0.9;

const REFUSAL = toErrorReply(
  new HoldpointError(
    "unavailable",
    "The audit backlog is full, so nothing new is decided. Tell your operator to check the audit service and ClickHouse.",
  ),
);

/** Returns a function that gives the refusal for a new proposal while its events could not be kept. */
export async function watchBacklog(bus: Bus): Promise<() => ErrorReply | undefined> {
  let full = false;
  const check = async (): Promise<void> => {
    const { state, config } = await bus.manager.streams.info(streamOf(eventsQueue));
    const nowFull = config.max_bytes > 0 && state.bytes >= config.max_bytes * FULL;
    if (nowFull && !full) bus.log.error("The audit backlog is full. Proposals are refused until it drains.");
    full = nowFull;
  };
  await check();
  // Without NATS nothing is decided either, so a failed check needs no answer of its own.
  const timer = setInterval(() => check().catch(() => undefined), CHECK_MS);
  bus.lifetime.whenStopping(() => clearInterval(timer));
  return () => {
    if (!full) return undefined;
    metrics.turnedAway.inc();
    return REFUSAL;
  };
}
