import type { Consumer, JsMsg } from "@nats-io/jetstream";
import {
  Acknowledger,
  type Bus,
  type EventLine,
  eventsQueue,
  metrics,
  openConsumer,
  readEventLines,
  streamOf,
} from "#bus";
import { Batcher, type Delivery, LINGER_MS } from "./chain/batcher.ts";
import { pause, untilDone } from "./schedule.ts";

const FETCH_BYTES = 1024 ** 2;
const FETCH_MESSAGES = { least: 16, most: 1000 };
const FETCH_MS = 2000;
/** Events that are taken one by one, as they come, hold up the decisions that made them. */
const REST_MS = 250;
/** Twice this is well within the time after which NATS gives a message to another replica. */
const HEARTBEAT_MS = 2500;
const UNREADABLE_RETRY_MS = 10_000;
const CATCH_UP_MS = 5000;

/** Stores entries, and returns how many were new. */
type Append = (entries: EventLine[], onInsert: () => void) => Promise<number>;

/**
 * Moves events from NATS into the chain, and acknowledges them once they are in ClickHouse. Returns a function that
 * waits, for a few seconds at most, until the events that NATS now holds are written.
 */
export async function takeEvents(bus: Bus, append: Append): Promise<() => Promise<void>> {
  const consumer = await openConsumer(bus, eventsQueue);
  const batcher = new Batcher<Acknowledger>((batch, idle) => write(bus, append, batch, idle));
  let heldBefore = new Set<Delivery<Acknowledger>>();
  const heartbeat = setInterval(() => {
    const { held } = batcher;
    for (const delivery of held) if (heldBefore.has(delivery)) delivery.message.working();
    heldBefore = new Set(held);
  }, HEARTBEAT_MS);
  bus.lifetime.onClose(() => clearInterval(heartbeat));
  let endRest = (): void => {};
  const rest = (): Promise<void> =>
    new Promise((resolve) => {
      endRest = resolve;
      void pause(bus, REST_MS).then(resolve);
    });
  const hurry = (): void => {
    endRest();
    void batcher.hurry();
  };
  bus.lifetime.track(fetchAll(bus, consumer, batcher, rest));
  return () => catchUp(bus, consumer, hurry);
}

/** Fetches only while there is room, so that a backlog waits in NATS and not in memory. */
async function fetchAll(
  bus: Bus,
  consumer: Consumer,
  batcher: Batcher<Acknowledger>,
  rest: () => Promise<void>,
): Promise<void> {
  // Messages hold from one event to hundreds, so the size of recent ones sets how many to ask for.
  let size = FETCH_BYTES;
  let waiting = 0;
  while (!bus.lifetime.stopping.aborted) {
    try {
      const most = Math.min(Math.max(Math.floor(FETCH_BYTES / size), FETCH_MESSAGES.least), FETCH_MESSAGES.most);
      if (waiting < most) waiting = await countWaiting(consumer, batcher);
      const count = Math.min(Math.max(waiting, 1), most);
      const messages = await consumer.fetch({ max_messages: count, expires: FETCH_MS });
      waiting -= count;
      const stop = bus.lifetime.whenStopping(() => messages.stop());
      try {
        for await (const message of messages) {
          size += (message.data.length - size) / 4;
          const { ageMs } = receive(bus, message, batcher);
          // The end of a backlog has waited long enough for company.
          if (message.info.pending === 0 && ageMs > LINGER_MS) void batcher.hurry();
        }
      } finally {
        stop();
      }
      if (count < most) await rest();
    } catch (err) {
      bus.log.debug({ err }, "Could not fetch events.");
      await pause(bus, 250);
    }
    await batcher.room();
  }
  await batcher.hurry();
}

/** Messages that another replica took count too, since they come again if it has died. */
async function countWaiting(consumer: Consumer, batcher: Batcher<Acknowledger>): Promise<number> {
  const { num_pending, num_ack_pending } = await consumer.info();
  return num_pending + num_ack_pending - batcher.held.length;
}

function receive(bus: Bus, message: JsMsg, batcher: Batcher<Acknowledger>): Acknowledger {
  const acknowledger = new Acknowledger(bus.connection, message);
  try {
    const entries = readEventLines(message.data);
    batcher.add({ message: acknowledger, entries, bytes: message.data.length });
  } catch (err) {
    metrics.auditFailures.inc({ task: "write" });
    bus.log.error({ err, seq: message.seq }, "A message of events cannot be read; it will come again.");
    acknowledger.nak(UNREADABLE_RETRY_MS);
  }
  return acknowledger;
}

/** Holds on to a batch while ClickHouse is down. Its messages stay unacknowledged, and later ones wait in NATS. */
async function write(bus: Bus, append: Append, batch: Delivery<Acknowledger>[], idle: () => void): Promise<void> {
  const entries: EventLine[] = [];
  for (const delivery of batch) for (const entry of delivery.entries) entries.push(entry);
  const written = await untilDone(bus, async () => metrics.stored.inc(await append(entries, idle)));
  for (const { message } of batch) written ? message.ack() : message.nak();
  if (written && batch[0]) metrics.latency.observe({ queue: eventsQueue.name }, batch[0].message.ageMs / 1000);
}

async function catchUp(bus: Bus, consumer: Consumer, hurry: () => void): Promise<void> {
  const deadline = Date.now() + CATCH_UP_MS;
  const newest = (await bus.manager.streams.info(streamOf(eventsQueue))).state.last_seq;
  while (bus.serving && Date.now() < deadline && !bus.lifetime.stopping.aborted) {
    const { ack_floor, num_pending, num_ack_pending } = await consumer.info();
    if (ack_floor.stream_seq >= newest || num_pending + num_ack_pending === 0) return;
    hurry();
    await pause(bus, 25);
  }
}
