import { PassThrough } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import type { FastifyRequest } from "fastify";
import { openRecords } from "#bus";
import { type ProposalRecord, recordKey } from "#lifecycle";
import { type LiveUpdate, type ProposalRef, ROLES } from "#protocol";
import { identify } from "../access.ts";
import type { App, Dependencies } from "../dependencies.ts";
import { listAll } from "../listing.ts";
import { requestChanges } from "../request-changes.ts";

const TICK_MS = 200;
const HEARTBEAT_MS = 5000;
/** A browser that is this far behind is dropped. It connects again and reads the inbox afresh. */
const BACKLOG_BYTES = 4 * 1024 * 1024;

async function recordsOf({ proposals }: Dependencies, changes: Partial<ProposalRef>[]): Promise<ProposalRecord[]> {
  const named = new Map(
    changes.flatMap(({ agent, id }) => (agent && id ? [[recordKey({ agent, id }), { agent, id }]] : [])),
  );
  const agents = new Set(changes.flatMap(({ agent, id }) => (id ? [] : [agent])));
  const open = agents.size > 0 ? await openRecords(proposals) : [];
  return [
    ...open.filter((record) => (agents.has(undefined) || agents.has(record.agent)) && !named.has(recordKey(record))),
    ...(await Promise.all([...named.values()].map((ref) => proposals.get(ref)))),
  ];
}

/** Streams each change to a request, as lines of JSON. After a gap it ends, and the browser reads the inbox again. */
export function liveRoute(app: App, dependencies: Dependencies): void {
  const { bus } = dependencies;
  const listen = requestChanges(bus);

  const feed = async (request: FastifyRequest, stream: PassThrough): Promise<void> => {
    const changes: Partial<ProposalRef>[] = [];
    // The browser reads the inbox on the first line, by when no change may be missed.
    const { isWhole, stop } = await listen((change) => changes.push(change));
    const isOpen = (): boolean =>
      !stream.destroyed && stream.writableLength < BACKLOG_BYTES && isWhole() && !bus.lifetime.stopping.aborted;
    try {
      for (let lastSent = 0; isOpen(); await sleep(TICK_MS)) {
        if (changes.length === 0 && Date.now() - lastSent < HEARTBEAT_MS) continue;
        const callers = await identify(dependencies, request);
        const roles = callers.flatMap((caller) => (caller.kind === "person" ? caller.roles : []));
        if (roles.length === 0) return;
        const taken = changes.splice(0);
        const records = roles.some((role) => role !== "analyst") ? await recordsOf(dependencies, taken) : [];
        const update: LiveUpdate = { requests: await listAll(dependencies, callers, records) };
        stream.write(`${JSON.stringify(update)}\n`);
        lastSent = Date.now();
      }
    } finally {
      stop();
    }
  };

  app.get("/console/live", { config: { access: ROLES }, schema: { hide: true } }, (request, reply) => {
    const stream = new PassThrough();
    feed(request, stream)
      .catch((err: unknown) => bus.log.info({ err }, "A console's live stream ended."))
      .finally(() => stream.end());
    return reply.type("application/x-ndjson").header("x-accel-buffering", "no").send(stream);
  });
}
