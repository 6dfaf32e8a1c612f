import { PassThrough } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import type { Msg } from "@nats-io/transport-node";
import type { FastifyRequest } from "fastify";
import type { Bus } from "#bus";
import { recordKey, requestSummary } from "#lifecycle";
import { type LiveUpdate, type ProposalRef, ROLES, type Status, updatesPrefix } from "#protocol";
import { identify } from "../access.ts";
import type { App, Dependencies } from "../dependencies.ts";

const TICK_MS = 200;
const HEARTBEAT_MS = 5000;
/** A browser that is this far behind is dropped. It connects again and reads the inbox afresh. */
const BACKLOG_BYTES = 4 * 1024 * 1024;

type Listener = (ref: ProposalRef) => void;

/** Every proposal has updates, so the gateway takes them only while a browser listens. */
function requestChanges(bus: Bus): (listener: Listener) => () => void {
  const listeners = new Set<Listener>();
  let unsubscribe = (): void => {};
  const tell = async (message: Msg): Promise<void> => {
    const { agent, id, approval } = message.json<Status>();
    if (approval && !approval.joined) for (const listener of listeners) listener({ agent, id });
  };
  return (listener) => {
    if (listeners.size === 0) unsubscribe = bus.subscribe(`${updatesPrefix("*")}.*`, tell);
    listeners.add(listener);
    return () => {
      listeners.delete(listener);
      if (listeners.size === 0) unsubscribe();
    };
  };
}

/** Streams each change to a request, as lines of JSON. */
export function liveRoute(app: App, dependencies: Dependencies): void {
  const { bus, proposals } = dependencies;
  const listen = requestChanges(bus);
  // Updates are not stored, so after a gap every browser must read the inbox again.
  let gaps = 0;
  bus.onReconnect(() => gaps++);

  const feed = async (request: FastifyRequest, stream: PassThrough): Promise<void> => {
    const changed = new Map<string, ProposalRef>();
    const gapsAtStart = gaps;
    const isOpen = (): boolean =>
      !stream.destroyed &&
      stream.writableLength < BACKLOG_BYTES &&
      gaps === gapsAtStart &&
      !bus.lifetime.stopping.aborted;
    const stopListening = listen((ref) => changed.set(recordKey(ref), ref));
    try {
      // The browser reads the inbox on the first line, by when NATS must know of the subscription.
      await bus.connection.flush();
      for (let lastSent = 0; isOpen(); await sleep(TICK_MS)) {
        if (changed.size === 0 && Date.now() - lastSent < HEARTBEAT_MS) continue;
        const roles = (await identify(dependencies, request)).flatMap((caller) =>
          caller.kind === "person" ? caller.roles : [],
        );
        if (roles.length === 0) return;
        const refs = roles.some((role) => role !== "analyst") ? [...changed.values()] : [];
        changed.clear();
        const update: LiveUpdate = {
          requests: (await Promise.all(refs.map((ref) => proposals.get(ref)))).map(requestSummary),
        };
        stream.write(`${JSON.stringify(update)}\n`);
        lastSent = Date.now();
      }
    } finally {
      stopListening();
      stream.end();
    }
  };

  app.get("/console/live", { config: { access: ROLES }, schema: { hide: true } }, (request, reply) => {
    const stream = new PassThrough();
    feed(request, stream).catch((err: unknown) => bus.log.info({ err }, "A console's live stream ended."));
    return reply.type("application/x-ndjson").header("x-accel-buffering", "no").send(stream);
  });
}
