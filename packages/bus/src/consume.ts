import type { JsMsg } from "@nats-io/jetstream";
import { Acknowledger } from "./acknowledger.ts";
import type { Bus } from "./bus.ts";
import type { Queue } from "./channel.ts";
import { inFlightOf, openConsumer } from "./consumer.ts";
import { decode } from "./envelope.ts";
import { meanwhile } from "./meanwhile.ts";
import { metrics } from "./metrics.ts";
import { Turns } from "./turns.ts";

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
  const working = new Set<Acknowledger>();
  const heartbeat = setInterval(() => {
    for (const acknowledger of working) acknowledger.working();
  }, HEARTBEAT_MS);
  bus.lifetime.onClose(() => clearInterval(heartbeat));

  const turns = new Turns();
  const settle = async (acknowledger: Acknowledger, handled: Promise<unknown>): Promise<void> => {
    working.add(acknowledger);
    try {
      await handled;
      acknowledger.ack();
    } catch (err) {
      acknowledger.nak(retryDelay(bus, acknowledger, err));
    } finally {
      working.delete(acknowledger);
    }
  };
  const messages = await consumer.consume({
    max_messages: Math.min(inFlightOf(queue), 1000),
    expires: 5000,
    callback: (message) =>
      bus.lifetime.track(settle(new Acknowledger(bus.connection, message), answer(bus, message, handler, turns))),
  });
  bus.lifetime.whenStopping(() => messages.stop());
}

/** The work that remains is returned and not awaited, so that the message need not be kept while it is done. */
async function answer<Message, Reply>(
  bus: Bus,
  message: JsMsg,
  handler: QueueHandler<Message, Reply>,
  turns: Turns,
): Promise<unknown> {
  await turns.take();
  const { body, replyTo } = decode<Message>(message);
  const { timestampNanos } = message.info;
  const deliveryId = message.headers?.get("Nats-Msg-Id") || `${message.seq}@${timestampNanos}`;
  const remaining: (() => Promise<unknown>)[] = [];
  const reply = await handler(body, deliveryId, (work) => remaining.push(work));
  if (replyTo) bus.reply(replyTo, reply);
  const { subject } = message;
  return meanwhile(() => {
    metrics.latency.observe({ queue: subject.split(".")[2] ?? "" }, (Date.now() - timestampNanos / 1e6) / 1000);
    return Promise.all(remaining.map((work) => work()));
  });
}

function retryDelay(bus: Bus, { subject, deliveries }: Acknowledger, err: unknown): number {
  if (err instanceof RetryLater) return err.delayMs;
  bus.log.error({ err, subject }, "Handling a message failed; it will come again.");
  return Math.min(250 * deliveries, 10_000);
}
