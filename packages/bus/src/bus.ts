import { randomUUID } from "node:crypto";
import { type JetStreamClient, type JetStreamManager, jetstream, jetstreamManager } from "@nats-io/jetstream";
import { Kvm } from "@nats-io/kv";
import type { Msg, NatsConnection } from "@nats-io/transport-node";
import type { Logger } from "pino";
import { type AuditEvent, type ErrorReply, HoldpointError, isErrorReply, toErrorReply } from "#protocol";
import { Batches } from "./batches.ts";
import {
  type Bucket,
  bucketName,
  type Call,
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
import { meanwhile } from "./meanwhile.ts";
import { countEvents } from "./metrics.ts";
import { explainOutage } from "./outage.ts";
import { publish } from "./publish.ts";
import { withLeanRequests } from "./requests.ts";
import { Store } from "./store.ts";

const DEFAULT_TIMEOUT_MS = 10_000;
const EVENT_BATCH_BYTES = 64 * 1024;
const EVENTS = subjectOf(eventsQueue);

const joined = (runs: Buffer[]): Buffer => (runs.length === 1 && runs[0]) || Buffer.concat(runs);

/** A message addressed to a queue. It is plain data, so it can be stored and sent later. */
export interface Parcel {
  /** Sending it again within two minutes has no effect. Later, the handler sees the same `deliveryId`. */
  id: string;
  subject: string;
  body: unknown;
  replyTo?: string;
}

export function parcel<Message>(
  queue: Queue<Message, unknown>,
  body: Message,
  { id = randomUUID(), key, replyTo }: { id?: string; key?: string; replyTo?: string } = {},
): Parcel {
  return { id, subject: subjectFor(queue, body, key), body, replyTo };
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
  readonly #lean: NatsConnection;
  readonly #made = new Map<object, Promise<unknown>>();
  readonly #reconnectListeners: (() => void)[] = [];
  readonly #events = new Batches<Buffer>((runs) => publish(this.#lean, EVENTS, joined(runs)), {
    mostSize: EVENT_BATCH_BYTES,
  });

  private constructor(service: ServiceName, connection: NatsConnection, manager: JetStreamManager, log: Logger) {
    this.service = service;
    this.connection = connection;
    this.#lean = withLeanRequests(connection, serviceInbox(service));
    this.stream = jetstream(this.#lean);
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
    return new Store(bucket, await new Kvm(this.stream).open(bucketName(bucket)), this.manager, this.#lean);
  }

  /** Resolves once JetStream has stored the parcel. */
  send({ id, subject, body, replyTo }: Parcel): Promise<void> {
    return publish(this.#lean, subject, encode(body, replyTo), id);
  }

  /** As `send`, for a message that is never sent again, and so needs no id. */
  post<Message>(queue: Queue<Message, unknown>, body: Message, replyTo?: string): Promise<void> {
    return publish(this.#lean, subjectFor(queue, body), encode(body, replyTo));
  }

  /** Resolves once the events are stored and on their way to the audit trail, which keeps each id once. */
  async record(...events: AuditEvent[]): Promise<void> {
    return this.recordEncoded(events, encodeEvents(events));
  }

  /** As `record`, for a caller that has had time to call `encodeEvents` already. */
  async recordEncoded(events: AuditEvent[], lines: Buffer): Promise<void> {
    if (events.length === 0) return;
    await this.#events.add(lines, lines.length);
    void meanwhile(() => countEvents(events));
    for (const event of events) {
      if (event.type === "alert") await this.send(parcel(alertsQueue, event, { id: event.id }));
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
      const [reply] = await Promise.all([answered, this.send(parcel(queue, body, { key, replyTo }))]);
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
    const answer = this.connection.request(subjectOf(call, key), encode(request), { timeout: timeoutMs });
    return awaitReply<Reply>(answer, call.to.join(" or "));
  }

  /** One replica answers each request. Returns a function that stops answering. */
  answer<Request, Reply>(
    call: Call<Request, Reply>,
    handler: (request: Request) => Reply | Promise<Reply>,
    key?: string,
  ): () => void {
    const respond = async (message: Msg): Promise<void> => {
      const reply = await this.replyOrError(async () => handler(decode<Request>(message).body));
      if (message.reply) this.reply(message.reply, reply);
    };
    return this.subscribe(subjectOf(call, key), respond, this.service);
  }

  broadcast<Message>(topic: Topic<Message>, message: Message, key?: string): void {
    this.connection.publish(subjectOf(topic, key), encode(message));
  }

  /** Every listener hears each message. Returns a function that stops listening. */
  listen<Message>(topic: Topic<Message>, handler: (message: Message) => unknown, key?: string): () => void {
    return this.subscribe(subjectOf(topic, key), async (message) => handler(decode<Message>(message).body));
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
    for await (const status of this.connection.status()) {
      if (status.type === "disconnect") this.log.info("Lost the connection to NATS.");
      if (status.type === "error") this.log.error({ err: status.error }, "NATS refused something.");
      if (status.type === "reconnect") for (const listener of this.#reconnectListeners) listener();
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
