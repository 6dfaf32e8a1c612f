export const SERVICES = ["policy", "classifier", "approvals", "executor", "audit", "chat", "gateway"] as const;
export type ServiceName = (typeof SERVICES)[number];

interface Carries<Types> {
  /** Ties a message type to a channel. It has no value at run time. */
  readonly types?: Types;
  /** The version of its format, 1 unless stated. Raise it only together with a migration. */
  readonly version?: number;
}

/** Stored work, delivered to one replica of one service until it has been handled. */
export interface Queue<Message, Reply = void> extends Carries<[Message, Reply]> {
  kind: "queue";
  name: string;
  from: readonly ServiceName[];
  to: ServiceName;
  /** How many messages all replicas together handle at once. */
  inFlight?: number;
  /** Beyond this, sending fails and nothing is dropped. */
  maxBytes?: number;
  /** For messages that are worthless when old. Without it, a message waits for ever. */
  maxAgeSeconds?: number;
  /** Bounds how many messages wait, in all and for each agent. Sending more fails as `busy`. */
  fairShare?: { each: number; total: number };
}

/** Request and reply, not stored. */
export interface Call<Request, Reply> extends Carries<[Request, Reply]> {
  kind: "call";
  name: string;
  from: readonly ServiceName[];
  to: readonly ServiceName[];
}

/** A broadcast to whoever listens now, not stored. */
export interface Topic<Message> extends Carries<Message> {
  kind: "topic";
  name: string;
  from: readonly ServiceName[];
  to: readonly ServiceName[];
}

/** Shared state in NATS KV. */
export interface Bucket<Value> extends Carries<Value> {
  kind: "bucket";
  name: string;
  writers: readonly ServiceName[];
  readers: readonly ServiceName[];
  /** How long an entry lives after its last change: a number of seconds, or as long as proposals are kept. */
  ttl?: number | "retention";
  /** Its keys come and go without end, so its writers clear away the tombstones that deleted ones leave. */
  purged?: boolean;
}

export type Channel = Queue<unknown, unknown> | Call<unknown, unknown> | Topic<unknown> | Bucket<unknown>;

/** Something that only the named services may sign. */
export interface Statement<Payload> extends Carries<Payload> {
  kind: "statement";
  name: string;
  signers: readonly ServiceName[];
}

/** A message addressed to a queue. It is plain data, so it can be stored and sent later. */
export interface OutgoingMessage {
  /** Sending it again within two minutes has no effect. Later, the handler sees the same delivery id. */
  id: string;
  subject: string;
  version?: number;
  body: unknown;
  replyTo?: string;
}

/** `key` divides a channel, by executor pool for example. */
export function subjectOf({ kind, name }: Pick<Channel, "kind" | "name">, key = "default"): string {
  return `holdpoint.${kind}.${name}.${key}`;
}

export function bucketName({ name }: Pick<Channel, "name">): string {
  return `holdpoint_${name}`;
}

export function streamOf(channel: Queue<unknown, unknown> | Bucket<unknown>): string {
  return channel.kind === "bucket" ? `KV_${bucketName(channel)}` : `HOLDPOINT_${channel.name.toUpperCase()}`;
}

/** Kept apart from `_INBOX`, so that no agent's name can stand for a service. */
export function serviceInbox(service: ServiceName | "setup"): string {
  return `_HOLDPOINT.${service}`;
}
