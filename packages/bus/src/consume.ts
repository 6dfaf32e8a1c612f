import {
  AckPolicy,
  type Consumer,
  type ConsumerConfig,
  type ConsumerInfo,
  JetStreamApiCodes,
  JetStreamApiError,
  type JsMsg,
} from "@nats-io/jetstream";
import { nanos } from "@nats-io/transport-node";
import type { Bus } from "./bus.ts";
import { type Queue, streamOf, subjectOf } from "./channel.ts";
import { decode } from "./envelope.ts";
import { metrics } from "./metrics.ts";

/** How long a replica may be silent before its work goes to another. */
const SILENCE_MS = 8000;
const HEARTBEAT_MS = 2000;
const TIDY_MS = 10_000;
const DEFAULT_IN_FLIGHT = 512;

/** Thrown by a handler whose message is not due yet. */
export class RetryLater extends Error {
  readonly delayMs: number;

  constructor(delayMs: number) {
    super("Not due yet.");
    this.delayMs = delayMs;
  }
}

/**
 * `deliveryId` is the same each time that one message is delivered. `afterReply` takes work that the sender need not
 * wait for, and that must be done before the message counts as handled.
 */
export type QueueHandler<Message, Reply> = (
  message: Message,
  deliveryId: string,
  afterReply: (work: () => Promise<unknown>) => void,
) => Promise<Reply>;

/**
 * Handles a queue's messages concurrently. One is acknowledged only after its handler returns, and comes again if the
 * handler throws or the process dies, so handlers must be idempotent.
 */
export async function consume<Message, Reply>(
  bus: Bus,
  queue: Queue<Message, Reply>,
  handler: QueueHandler<Message, Reply>,
  key = "default",
): Promise<void> {
  const inFlight = queue.inFlight ?? DEFAULT_IN_FLIGHT;
  const consumer = await openConsumer(bus, queue, key);
  const working = new Set<JsMsg>();
  const heartbeat = setInterval(() => {
    for (const message of working) message.working();
  }, HEARTBEAT_MS);
  bus.lifetime.onClose(() => clearInterval(heartbeat));

  const messages = await consumer.consume({
    max_messages: Math.min(inFlight, 1000),
    expires: 5000,
    callback: (message) => {
      working.add(message);
      bus.lifetime.track(handle(bus, message, handler).finally(() => working.delete(message)));
    },
  });
  bus.lifetime.whenStopping(() => messages.stop());
}

/** For a service that fetches and acknowledges a queue's messages itself. */
export async function openConsumer(bus: Bus, queue: Queue<unknown, unknown>, key = "default"): Promise<Consumer> {
  const info = await ensureConsumer(bus, streamOf(queue), key, {
    durable_name: key,
    filter_subject: subjectOf(queue, queue.fairShare ? "*" : key),
    ack_policy: AckPolicy.Explicit,
    ack_wait: nanos(SILENCE_MS),
    max_ack_pending: queue.inFlight ?? DEFAULT_IN_FLIGHT,
  });
  const tidying = setInterval(() => {
    removeLeftovers(bus, info).catch((err: unknown) => bus.log.debug({ err }, "Could not tidy a queue."));
  }, TIDY_MS);
  bus.lifetime.whenStopping(() => clearInterval(tidying));
  return bus.stream.consumers.getConsumerFromInfo(info);
}

/**
 * A NATS server that is killed can forget to remove messages that were acknowledged. They never come again, but they
 * would count against the queue's limits for ever.
 */
async function removeLeftovers({ manager }: Bus, { stream_name: stream, name, config }: ConsumerInfo): Promise<void> {
  const first = { seq: 1, next_by_subj: config.filter_subject };
  let oldest = await manager.streams.getMessage(stream, first);
  if (!oldest) return;
  const { ack_floor: floor } = await manager.consumers.info(stream, name);
  while (oldest && oldest.seq <= floor.stream_seq) {
    await manager.streams.deleteMessage(stream, oldest.seq, false);
    oldest = await manager.streams.getMessage(stream, first);
  }
}

async function ensureConsumer(
  { manager }: Bus,
  stream: string,
  name: string,
  config: Partial<ConsumerConfig>,
): Promise<ConsumerInfo> {
  try {
    return await manager.consumers.update(stream, name, config);
  } catch (error) {
    if (!(error instanceof JetStreamApiError) || error.code !== JetStreamApiCodes.ConsumerNotFound) throw error;
    return manager.consumers.add(stream, config);
  }
}

async function handle<Message, Reply>(bus: Bus, message: JsMsg, handler: QueueHandler<Message, Reply>): Promise<void> {
  try {
    const { body, replyTo } = decode<Message>(message);
    const deliveryId = message.headers?.get("Nats-Msg-Id") || `${message.seq}@${message.info.timestampNanos}`;
    const remaining: (() => Promise<unknown>)[] = [];
    const reply = await handler(body, deliveryId, (work) => remaining.push(work));
    if (replyTo) bus.reply(replyTo, reply);
    const seconds = (Date.now() - message.info.timestampNanos / 1e6) / 1000;
    for (const work of remaining) await work();
    message.ack();
    metrics.latency.observe({ queue: message.subject.split(".")[2] ?? "" }, seconds);
  } catch (err) {
    if (err instanceof RetryLater) return message.nak(err.delayMs);
    bus.log.error({ err, subject: message.subject }, "Handling a message failed; it will come again.");
    message.nak(Math.min(250 * message.info.deliveryCount, 10_000));
  }
}
