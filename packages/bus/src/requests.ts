import {
  createInbox,
  type Msg,
  type NatsConnection,
  NoRespondersError,
  type Payload,
  PermissionViolationError,
  RequestError,
  type RequestOptions,
  TimeoutError,
} from "@nats-io/transport-node";

const NO_RESPONDERS = 503;
const SWEEP_MS = 500;

interface Waiting {
  subject: string;
  deadline: number;
  resolve(reply: Msg): void;
  reject(error: Error): void;
}

/**
 * The connection, with a cheaper `request` for JetStream's calls. The library's own makes an error, stack and
 * all, and a timer for every request, and a decision waits for three. This one fails with the same errors.
 */
export function withLeanRequests(connection: NatsConnection, inboxPrefix: string): NatsConnection {
  const inbox = createInbox(inboxPrefix);
  const waiting = new Map<string, Waiting>();
  let sent = 0;

  const take = (reply: string): Waiting | undefined => {
    const found = waiting.get(reply);
    waiting.delete(reply);
    return found;
  };
  const fail = (reply: string, cause: Error): void => take(reply)?.reject(new RequestError(cause.message, { cause }));
  const failAll = (cause: Error, only?: string): void => {
    for (const [reply, { subject }] of waiting) if (subject === (only ?? subject)) fail(reply, cause);
  };
  const sweeping = setInterval(() => {
    const now = performance.now();
    for (const [reply, { deadline }] of waiting) if (deadline <= now) take(reply)?.reject(new TimeoutError());
  }, SWEEP_MS).unref();

  connection.subscribe(`${inbox}.*`, {
    callback: (error, message) => {
      if (error) failAll(error);
      else if (message.data.length > 0 || message.headers?.code !== NO_RESPONDERS)
        take(message.subject)?.resolve(message);
      else fail(message.subject, new NoRespondersError(waiting.get(message.subject)?.subject ?? ""));
    },
  });
  void (async (): Promise<void> => {
    for await (const status of connection.status()) {
      if (status.type === "error" && status.error instanceof PermissionViolationError)
        failAll(status.error, status.error.subject);
    }
    clearInterval(sweeping);
    failAll(new Error("connection closed"));
  })();

  const request = (subject: string, data: Payload, { timeout, headers }: RequestOptions): Promise<Msg> =>
    new Promise((resolve, reject) => {
      const reply = `${inbox}.${++sent}`;
      connection.publish(subject, data, { reply, headers });
      waiting.set(reply, { subject, deadline: performance.now() + timeout, resolve, reject });
    });
  return Object.create(connection, { request: { value: request } });
}
