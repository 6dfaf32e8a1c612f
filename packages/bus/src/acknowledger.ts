import type { JsMsg } from "@nats-io/jetstream";
import { type NatsConnection, nanos } from "@nats-io/transport-node";

/**
 * Settles a message that has been read. The message itself keeps alive all the bytes that arrived with it, and bytes
 * that have waited are freed only by a full collection.
 */
export class Acknowledger {
  readonly subject: string;
  readonly deliveries: number;
  readonly #storedAt: number;
  readonly #connection: NatsConnection;
  readonly #replyTo: string;

  constructor(connection: NatsConnection, message: JsMsg) {
    this.subject = message.subject;
    this.deliveries = message.info.deliveryCount;
    this.#storedAt = message.info.timestampNanos / 1e6;
    this.#connection = connection;
    // The library leaves this out of its type.
    this.#replyTo = (message as JsMsg & { reply: string }).reply;
  }

  /** Since NATS stored the message. */
  get ageMs(): number {
    return Date.now() - this.#storedAt;
  }

  ack(): void {
    this.#connection.publish(this.#replyTo, "+ACK");
  }

  nak(delayMs?: number): void {
    this.#connection.publish(this.#replyTo, delayMs ? `-NAK ${JSON.stringify({ delay: nanos(delayMs) })}` : "-NAK");
  }

  working(): void {
    this.#connection.publish(this.#replyTo, "+WPI");
  }
}
