import { setMaxListeners } from "node:events";
import { readFile } from "node:fs/promises";
import {
  AuthorizationError,
  connect,
  credsAuthenticator,
  UserAuthenticationExpiredError,
} from "@nats-io/transport-node";
import { agentInbox, agentSubject, HoldpointError, messageOf, type Status, stopsSubject } from "#protocol";
import { parseObject } from "../state.ts";
import { type StopNotice, statusFrom, type Transport } from "./transport.ts";
import type { WorkloadCredentials } from "./workload.ts";

export interface NatsServer {
  natsUrl: string;
  name: string;
  /** A file, or an exchange that gives them. */
  creds?: string | WorkloadCredentials;
}

const RETRY_MS = { lost: 250, refused: 1000 };

const isRefusal = (error: Error): boolean =>
  error instanceof AuthorizationError || error instanceof UserAuthenticationExpiredError;

function refused(name: string, error: Error): HoldpointError {
  const cause = `NATS refuses the credentials of ${name} (${error.message}).`;
  const next = `If the agent was revoked or has expired, an operator can let it back in with \`holdpoint agents add ${name}\`.`;
  return new HoldpointError("unavailable", `${cause} ${next}`);
}

/** Every request under way listens to it. */
function newRefusal(): AbortController {
  const refusal = new AbortController();
  setMaxListeners(0, refusal.signal);
  return refusal;
}

function untilAborted<Value>(work: Promise<Value>, signal: AbortSignal | undefined): Promise<Value> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal?.reason);
    signal?.addEventListener("abort", abort);
    work.then(resolve, reject).finally(() => signal?.removeEventListener("abort", abort));
  });
}

export async function natsTransport({ natsUrl, name, creds }: NatsServer): Promise<Transport> {
  const unreachable = (error: unknown): never => {
    const next = "Check that it is running, and that the name and credentials are those that `agents add` printed.";
    throw new HoldpointError("unavailable", `Cannot reach Holdpoint over NATS: ${messageOf(error)}. ${next}`);
  };
  const readCreds = async (source: string | WorkloadCredentials): Promise<Buffer> =>
    typeof source === "string"
      ? readFile(source).catch(unreachable)
      : Buffer.from((await source.current()).creds ?? "");
  let held = creds === undefined ? Buffer.alloc(0) : await readCreds(creds);
  let refusal = newRefusal();
  const connection = await connect({
    servers: natsUrl,
    authenticator: held.length > 0 ? credsAuthenticator(() => held) : undefined,
    inboxPrefix: agentInbox(name),
    maxReconnectAttempts: -1,
    reconnectDelayHandler: () => (refusal.signal.aborted ? RETRY_MS.refused : RETRY_MS.lost) * (1 + Math.random() / 2),
    // A refusal may pass, as when the server's configuration is being changed. Requests fail at once while it lasts.
    ignoreAuthErrorAbort: true,
  }).catch(unreachable);
  const followRefusals = async (): Promise<void> => {
    for await (const status of connection.status()) {
      if (status.type === "error" && isRefusal(status.error)) refusal.abort(refused(name, status.error));
      if (status.type === "reconnect" && refusal.signal.aborted) refusal = newRefusal();
    }
  };
  void followRefusals();
  // NATS ends a connection with its credentials. The next one is made with those that a renewal or rotation has brought.
  const renewing = setInterval(async () => {
    if (creds !== undefined) held = await readCreds(creds).catch(() => held);
  }, RETRY_MS.refused).unref();
  // Stops are heard from the start, so that a signal is right when the agent first reads it.
  let latest: StopNotice[] = [];
  let listener: ((stops: StopNotice[]) => void) | undefined;
  connection.subscribe(stopsSubject(name), {
    callback: (error, message) => {
      const stops = error ? undefined : parseObject(message.string())?.stops;
      if (!Array.isArray(stops)) return;
      latest = stops;
      listener?.(latest);
    },
  });
  return {
    async request(verb, body, { timeoutMs, signal }): Promise<Status> {
      refusal.signal.throwIfAborted();
      const asked = connection.request(agentSubject(name, verb), JSON.stringify(body), { timeout: timeoutMs });
      const answered = untilAborted(asked.catch(unreachable), refusal.signal);
      return statusFrom((await untilAborted(answered, signal)).string(), "The NATS server");
    },
    watchStops(onStops): void {
      listener = onStops;
      onStops(latest);
    },
    close(): Promise<void> {
      clearInterval(renewing);
      return connection.close();
    },
  };
}
