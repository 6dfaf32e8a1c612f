import type { JsMsg } from "@nats-io/jetstream";
import { toErrorReply } from "#protocol";
import type { Bus } from "./bus.ts";
import type { Queue } from "./channel.ts";
import { inFlightOf, openConsumer } from "./consumer.ts";
import { decode } from "./envelope.ts";
import { metrics } from "./metrics.ts";
import { isPassing } from "./outage.ts";

const HEARTBEAT_MS = 2000;
/** With the pauses between them, these take about half a minute. */
const MOST_FAILURES = 16;

/** Thrown by a handler whose message is not due yet. */
export class RetryLater extends Error {
  readonly delayMs: number;

  constructor(delayMs: number) {
    super("Not due yet.");
    this.delayMs = delayMs;
  }
}

export interface Delivery {
  /** The same each time that one message is delivered. */
  id: string;
  /** An earlier delivery may have done part of the work. */
  isRepeat: boolean;
  /** Takes work that the sender need not wait for, and that must be done before the message counts as handled. */
  afterReply(work: () => Promise<unknown>): void;
}

interface Options<Message> {
  key?: string;
  /**
   * Takes the handler's place for a message that has failed again and again, for another reason than an outage.
   * Without it, such a message comes for ever.
   */
  giveUp?(message: Message, delivery: Delivery): Promise<void>;
}

/**
 * Handles a queue's messages concurrently. One is acknowledged only after its handler returns, and comes again if the
 * handler throws or the process dies, so handlers must be idempotent.
 */
export async function consume<Message, Reply>(
  bus: Bus,
  queue: Queue<Message, Reply>,
  handler: (message: Message, delivery: Delivery) => Promise<Reply>,
  { key, giveUp }: Options<Message> = {},
): Promise<void> {
  const consumer = await openConsumer(bus, queue, key);
  const working = new Set<JsMsg>();
  const heartbeat = setInterval(() => {
    for (const message of working) message.working();
  }, HEARTBEAT_MS);
  bus.lifetime.onClose(() => clearInterval(heartbeat));
  // NATS's own count of deliveries includes outages and messages that were not due.
  const failures = new Map<string, number>();

  const answer = async (message: JsMsg, id: string): Promise<void> => {
    const { body, replyTo } = decode<Message>(queue, message);
    const remaining: (() => Promise<unknown>)[] = [];
    const delivery: Delivery = { id, isRepeat: message.redelivered, afterReply: (work) => remaining.push(work) };
    const isHopeless = giveUp && (failures.get(id) ?? 0) >= MOST_FAILURES;
    const reply = await (isHopeless ? giveUp(body, delivery).then(toErrorReply) : handler(body, delivery));
    if (replyTo) bus.reply(replyTo, reply);
    metrics.latency.observe({ queue: queue.name }, (Date.now() - message.info.timestampNanos / 1e6) / 1000);
    await Promise.all(remaining.map((work) => work()));
  };
  const settle = async (message: JsMsg): Promise<void> => {
    const id = message.headers?.get("Nats-Msg-Id") || `${message.seq}@${message.info.timestampNanos}`;
    working.add(message);
    try {
      await answer(message, id);
      failures.delete(id);
      message.ack();
    } catch (err) {
      if (err instanceof RetryLater) return message.nak(err.delayMs);
      if (giveUp && !isPassing(err)) failures.set(id, (failures.get(id) ?? 0) + 1);
      bus.log.error({ err, subject: message.subject }, "Handling a message failed; it will come again.");
      message.nak(Math.min(250 * message.info.deliveryCount, 10_000));
    } finally {
      working.delete(message);
    }
  };
  const messages = await consumer.consume({
    max_messages: Math.min(inFlightOf(queue), 1000),
    expires: 5000,
    callback: (message) => bus.lifetime.track(settle(message)),
  });
  bus.lifetime.whenStopping(() => messages.stop());
}
