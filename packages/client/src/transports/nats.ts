import { readFile } from "node:fs/promises";
import { connect, credsAuthenticator } from "@nats-io/transport-node";
import { agentInbox, agentSubject, HoldpointError, messageOf, type Status, stopsSubject } from "#protocol";
import { parseObject } from "../state.ts";
import { type StopNotice, statusFrom, type Transport } from "./transport.ts";

export interface NatsServer {
  natsUrl: string;
  name: string;
  creds?: string;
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
  const connection = await connect({
    servers: natsUrl,
    authenticator: creds === undefined ? undefined : credsAuthenticator(await readFile(creds).catch(unreachable)),
    inboxPrefix: agentInbox(name),
    maxReconnectAttempts: -1,
    reconnectTimeWait: 250,
  }).catch(unreachable);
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
      const asked = connection.request(agentSubject(name, verb), JSON.stringify(body), { timeout: timeoutMs });
      return statusFrom((await untilAborted(asked.catch(unreachable), signal)).string(), "The NATS server");
    },
    watchStops(onStops): void {
      listener = onStops;
      onStops(latest);
    },
    close: () => connection.close(),
  };
}
