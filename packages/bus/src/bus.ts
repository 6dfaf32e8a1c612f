import { randomUUID } from "node:crypto";
import { type JetStreamClient, type JetStreamManager, jetstream, jetstreamManager } from "@nats-io/jetstream";
import { Kvm } from "@nats-io/kv";
import { AuthorizationError, type Msg, type NatsConnection } from "@nats-io/transport-node";
import type { Logger } from "pino";
import { type AuditEvent, type ErrorReply, HoldpointError, isErrorReply, toErrorReply } from "#protocol";
import { Batches } from "./batches.ts";
import {
  type Bucket,
  bucketName,
  type Call,
  type OutgoingMessage,
  type Queue,
  type ServiceName,
  serviceInbox,
  subjectOf,
  type Topic,
} from "./channel.ts";
import { alertsQueue, eventsQueue } from "./channels/line.ts";
import { decode, encode } from "./envelope.ts";
import { encodeEvents } from "./event-lines.ts";
import { Lifetime } from "./lifetime.ts";
import { countEvents } from "./metrics.ts";
import { explainOutage } from "./outage.ts";
import { publish } from "./publish.ts";
import { Store } from "./store.ts";

const DEFAULT_TIMEOUT_MS = 10_000;
const EVENT_BATCH_BYTES = 512 * 1024;
const EVENTS = subjectOf(eventsQueue);

export function messageTo<Message>(
  queue: Queue<Message, unknown>,
  body: Message,
  { id = randomUUID(), key, replyTo }: { id?: string; key?: string; replyTo?: string } = {},
): OutgoingMessage {
  return { id, subject: subjectFor(queue, body, key), version: queue.version, body, replyTo };
}

/** JetStream counts messages by subject, so a share for each agent takes a subject for each. */
function subjectFor<Message>(queue: Queue<Message, unknown>, body: Message, key?: string): string {
  return subjectOf(queue, queue.fairShare ? (body as { agent: string }).agent : key);
}

interface RequestOptions {
  key?: string;
  timeoutMs?: number;
}

/** One service's connection to NATS. */
export class Bus {
  /** A service clears this while it runs but cannot do its work. It is then reported as not ready. */
  serving = true;
  readonly service: ServiceName;
  readonly connection: NatsConnection;
  readonly stream: JetStreamClient;
  readonly manager: JetStreamManager;
  readonly lifetime: Lifetime;
  readonly log: Logger;
  readonly #made = new Map<object, Promise<unknown>>();
  readonly #reconnectListeners: (() => void)[] = [];
  readonly #events = new Batches<Buffer>((runs) => publish(this.stream, EVENTS, Buffer.concat(runs)), {
    mostSize: EVENT_BATCH_BYTES,
  });

  private constructor(service: ServiceName, connection: NatsConnection, manager: JetStreamManager, log: Logger) {
    this.service = service;
    this.connection = connection;
    this.stream = jetstream(connection);
    this.manager = manager;
    this.log = log;
    this.lifetime = new Lifetime(log);
    this.lifetime.onClose(() => connection.flush().finally(() => connection.close()));
    void this.#followConnection();
  }

  static async over(connection: NatsConnection, service: ServiceName, log: Logger): Promise<Bus> {
    return new Bus(service, connection, await jetstreamManager(connection, { checkAPI: false }), log);
  }

  /** Makes something once for this service, however many of its parts ask. A failure is tried again. */
  once<Made>(key: object, make: () => Promise<Made>): Promise<Made> {
    const known = this.#made.get(key) as Promise<Made> | undefined;
    if (known) return known;
    const made = make();
    this.#made.set(key, made);
    made.catch(() => this.#made.delete(key));
    return made;
  }

  async store<Value>(bucket: Bucket<Value>): Promise<Store<Value>> {
    return new Store(bucket, await new Kvm(this.stream).open(bucketName(bucket)), this.manager);
  }

  /** Resolves once JetStream has stored the message. */
  send(message: OutgoingMessage): Promise<void> {
    return publish(this.stream, message.subject, encode(message, message.body, message.replyTo), message.id);
  }

  /** Resolves once the events are stored and on their way to the audit trail, which keeps each id once. */
  async record(...events: AuditEvent[]): Promise<void> {
    if (events.length === 0) return;
    const lines = encodeEvents(events);
    await this.#events.add(lines, lines.length);
    countEvents(events);
    for (const event of events) {
      if (event.type === "alert") await this.send(messageTo(alertsQueue, event, { id: event.id }));
    }
  }

  /** Stores a message and waits for its handler's reply. After a timeout it may still be handled. */
  async ask<Message, Reply>(
    queue: Queue<Message, Reply>,
    body: Message,
    { key, timeoutMs = DEFAULT_TIMEOUT_MS }: RequestOptions = {},
  ): Promise<Exclude<Reply, ErrorReply>> {
    const replyTo = `${serviceInbox(this.service)}.${randomUUID()}`;
    const replies = this.connection.subscribe(replyTo, { max: 1, timeout: timeoutMs });
    const answered = awaitReply<Reply>(
      replies[Symbol.asyncIterator]()
        .next()
        .then(({ value }) => value),
      queue.to,
    );
    try {
      const [reply] = await Promise.all([answered, this.send(messageTo(queue, body, { key, replyTo }))]);
      return reply;
    } finally {
      replies.unsubscribe();
    }
  }

  call<Request, Reply>(
    call: Call<Request, Reply>,
    request: Request,
    { key, timeoutMs = DEFAULT_TIMEOUT_MS }: RequestOptions = {},
  ): Promise<Exclude<Reply, ErrorReply>> {
    const answer = this.connection.request(subjectOf(call, key), encode(call, request), { timeout: timeoutMs });
    return awaitReply<Reply>(answer, call.to.join(" or "));
  }

  /** One replica answers each request. Returns a function that stops answering. */
  answer<Request, Reply>(
    call: Call<Request, Reply>,
    handler: (request: Request) => Reply | Promise<Reply>,
    key?: string,
  ): () => void {
    const respond = async (message: Msg): Promise<void> => {
      const reply = await this.replyOrError(async () => handler(decode<Request>(call, message).body));
      if (message.reply) this.reply(message.reply, reply);
    };
    return this.subscribe(subjectOf(call, key), respond, this.service);
  }

  broadcast<Message>(topic: Topic<Message>, message: Message, key?: string): void {
    this.connection.publish(subjectOf(topic, key), encode(topic, message));
  }

  /** Every listener hears each message. Returns a function that stops listening. */
  listen<Message>(topic: Topic<Message>, handler: (message: Message) => unknown, key?: string): () => void {
    return this.subscribe(subjectOf(topic, key), async (message) => handler(decode<Message>(topic, message).body));
  }

  /** Handles a subject's messages until the service stops, or the returned function is called. */
  subscribe(subject: string, handler: (message: Msg) => Promise<unknown>, group?: string): () => void {
    const subscription = this.connection.subscribe(subject, {
      queue: group,
      callback: (error, message) => this.lifetime.track(error ? Promise.reject(error) : handler(message)),
    });
    return this.lifetime.whenStopping(() => subscription.unsubscribe());
  }

  /** The work's result, or its failure as a reply that is safe to send. */
  async replyOrError<Reply>(work: () => Promise<Reply>): Promise<Reply | ErrorReply> {
    try {
      return await work();
    } catch (error) {
      const err = explainOutage(error);
      if (!(err instanceof HoldpointError)) this.log.error({ err }, "Answering a request failed.");
      return toErrorReply(err);
    }
  }

  /** The largest message that the server takes. */
  get maxPayload(): number {
    return this.connection.info?.max_payload ?? 1024 * 1024;
  }

  /** Replies are plain JSON, since agents read them too. */
  reply(subject: string, reply: unknown): void {
    const bytes = Buffer.from(JSON.stringify(reply ?? null));
    if (bytes.length <= this.maxPayload) this.connection.publish(subject, bytes);
    else this.reply(subject, toErrorReply(new HoldpointError("too_large", "The answer is too large. Ask for less.")));
  }

  onReconnect(listener: () => void): void {
    this.#reconnectListeners.push(listener);
  }

  async #followConnection(): Promise<void> {
    let isRefused = false;
    for await (const status of this.connection.status()) {
      if (status.type === "disconnect") this.log.info("Lost the connection to NATS.");
      if (status.type === "error" && !(status.error instanceof AuthorizationError)) {
        this.log.error({ err: status.error }, "NATS refused something.");
      } else if (status.type === "error" && !isRefused) {
        isRefused = true;
        this.log.error({ err: status.error }, "NATS refuses this service's credentials. It keeps trying.");
      }
      if (status.type !== "reconnect") continue;
      if (isRefused) this.log.warn("NATS accepts this service's credentials again.");
      isRefused = false;
      for (const listener of this.#reconnectListeners) listener();
    }
  }
}

/** Reads a reply, and throws an error reply or the lack of one as an error for the user. */
export async function awaitReply<Reply>(
  answer: Promise<Msg | undefined>,
  service: string,
): Promise<Exclude<Reply, ErrorReply>> {
  const message = await answer.catch(() => undefined);
  if (!message) {
    throw new HoldpointError("unavailable", `The ${service} service did not answer. Check that it runs, then retry.`);
  }
  const reply = message.json<Exclude<Reply, ErrorReply>>();
  if (isErrorReply(reply)) throw new HoldpointError(reply.error.code, reply.error.message);
  return reply;
}
