import type { Consumer, JsMsg } from "@nats-io/jetstream";
import { Batches, type Bus, type EventLine, eventsQueue, metrics, openConsumer, readEventLines, streamOf } from "#bus";
import { pause, untilDone } from "./schedule.ts";

/** An insert costs as much as a thousand rows, so few are made. Whoever needs an event sooner flushes. */
const LINGER_MS = 2000;
/** Events pack to about a fifth. A batch that then does not fit in the chain's head is halved, and chained again. */
export const BATCH_BYTES = 4 * 1024 ** 2;
/** Half of what NATS hands out unacknowledged, so that the next batch can gather while one is written. */
const BATCH_MESSAGES = 4500;
const FETCH_BYTES = 1024 ** 2;
const FETCH_MESSAGES = { least: 16, most: 1000 };
const FETCH_MS = 2000;
/** Events that are taken one by one, as they come, hold up the decisions that made them. */
const REST_MS = 250;
/** Twice this is well within the time after which NATS gives a message to another replica. */
const HEARTBEAT_MS = 2500;
const UNREADABLE_RETRY_MS = 10_000;
const CATCH_UP_MS = 5000;

interface Received {
  message: JsMsg;
  entries: EventLine[];
}

/** The messages that this replica has fetched and not yet acknowledged. */
interface Intake {
  batches: Batches<Received>;
  held: Set<JsMsg>;
}

/** Stores entries, and returns how many were new. It calls `onInsert` once it only waits for ClickHouse. */
type Append = (entries: EventLine[], onInsert: () => void) => Promise<number>;

/**
 * Moves events from NATS into the chain, and acknowledges them once they are in ClickHouse. Returns a function that
 * waits, for a few seconds at most, until the events that NATS now holds are written, and says whether they are.
 */
export async function takeEvents(bus: Bus, append: Append): Promise<() => Promise<boolean>> {
  const consumer = await openConsumer(bus, eventsQueue);
  const held = new Set<JsMsg>();
  // A batch counts as sent once it only waits for ClickHouse, so that the next is made ready meanwhile.
  const send = (batch: Received[]): Promise<void> =>
    new Promise((onInsert) => bus.lifetime.track(write(bus, append, batch, held, onInsert).finally(onInsert)));
  const batches = new Batches(send, { mostSize: BATCH_BYTES, mostItems: BATCH_MESSAGES, lingerMs: LINGER_MS });
  let heldBefore = new Set<JsMsg>();
  const heartbeat = setInterval(() => {
    for (const message of held) if (heldBefore.has(message)) message.working();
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
    batches.flush();
  };
  bus.lifetime.track(fetchAll(bus, consumer, { batches, held }, rest));
  return () => catchUp(bus, consumer, hurry);
}

/** Fetches only while there is room, so that a backlog waits in NATS and not in memory. */
async function fetchAll(bus: Bus, consumer: Consumer, intake: Intake, rest: () => Promise<void>): Promise<void> {
  // Messages hold from one event to hundreds, so the size of recent ones sets how many to ask for.
  let size = FETCH_BYTES;
  let waiting = 0;
  while (!bus.lifetime.stopping.aborted) {
    try {
      const most = Math.min(Math.max(Math.floor(FETCH_BYTES / size), FETCH_MESSAGES.least), FETCH_MESSAGES.most);
      if (waiting < most) waiting = await countWaiting(consumer, intake);
      const count = Math.min(Math.max(waiting, 1), most);
      const messages = await consumer.fetch({ max_messages: count, expires: FETCH_MS });
      waiting -= count;
      const stop = bus.lifetime.whenStopping(() => messages.stop());
      try {
        for await (const message of messages) {
          size += (message.data.length - size) / 4;
          receive(bus, message, intake);
          // Flush the last partial batch of a backlog.
          if (message.info.pending === 0 && ageOf(message) > LINGER_MS) intake.batches.flush();
        }
      } finally {
        stop();
      }
      if (count < most) await rest();
    } catch (err) {
      bus.log.debug({ err }, "Could not fetch events.");
      await pause(bus, 250);
    }
    await intake.batches.room();
  }
  intake.batches.flush();
}

/** Messages that another replica took count too, since they come again if it has died. */
async function countWaiting(consumer: Consumer, { held }: Intake): Promise<number> {
  const { num_pending, num_ack_pending } = await consumer.info();
  return num_pending + num_ack_pending - held.size;
}

const ageOf = ({ info }: JsMsg): number => Date.now() - info.timestampNanos / 1e6;

function receive(bus: Bus, message: JsMsg, { batches, held }: Intake): void {
  try {
    bus.lifetime.track(batches.add({ message, entries: readEventLines(message.data) }, message.data.length));
    held.add(message);
  } catch (err) {
    metrics.auditFailures.inc({ task: "write" });
    bus.log.error({ err, seq: message.seq }, "A message of events cannot be read; it will come again.");
    message.nak(UNREADABLE_RETRY_MS);
  }
}

/** Holds on to a batch while ClickHouse is down. Its messages stay unacknowledged, and later ones wait in NATS. */
async function write(
  bus: Bus,
  append: Append,
  batch: Received[],
  held: Set<JsMsg>,
  onInsert: () => void,
): Promise<void> {
  const entries = batch.flatMap((received) => received.entries);
  const written = await untilDone(bus, async () => metrics.stored.inc(await append(entries, onInsert)));
  for (const { message } of batch) {
    held.delete(message);
    written ? message.ack() : message.nak();
  }
  if (written && batch[0]) metrics.latency.observe({ queue: eventsQueue.name }, ageOf(batch[0].message) / 1000);
}

async function catchUp(bus: Bus, consumer: Consumer, hurry: () => void): Promise<boolean> {
  const deadline = Date.now() + CATCH_UP_MS;
  const newest = (await bus.manager.streams.info(streamOf(eventsQueue))).state.last_seq;
  while (bus.serving && Date.now() < deadline && !bus.lifetime.stopping.aborted) {
    const { ack_floor, num_pending, num_ack_pending } = await consumer.info();
    if (ack_floor.stream_seq >= newest || num_pending + num_ack_pending === 0) return true;
    hurry();
    await pause(bus, 25);
  }
  return false;
}
