import type { JsMsg } from "@nats-io/jetstream";
import type { Bus } from "./bus.ts";
import type { Queue } from "./channel.ts";
import { inFlightOf, openConsumer } from "./consumer.ts";
import { decode } from "./envelope.ts";
import { metrics } from "./metrics.ts";

const HEARTBEAT_MS = 2000;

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
  const consumer = await openConsumer(bus, queue, key);
  const working = new Set<JsMsg>();
  const heartbeat = setInterval(() => {
    for (const message of working) message.working();
  }, HEARTBEAT_MS);
  bus.lifetime.onClose(() => clearInterval(heartbeat));

  const messages = await consumer.consume({
    max_messages: Math.min(inFlightOf(queue), 1000),
    expires: 5000,
    callback: (message) => {
      working.add(message);
      bus.lifetime.track(handle(bus, message, handler).finally(() => working.delete(message)));
    },
  });
  bus.lifetime.whenStopping(() => messages.stop());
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
