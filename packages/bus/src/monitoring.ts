import { once } from "node:events";
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { collectDefaultMetrics, Registry } from "prom-client";
import { z } from "zod";
import { HoldpointError, messageOf } from "#protocol";
import type { Bus } from "./bus.ts";
import { streamOf } from "./channel.ts";
import { metrics, metricsRegistry } from "./metrics.ts";
import { type Environment, readSettings } from "./settings.ts";
import { CHANNELS } from "./topology.ts";

const READY_WITHIN_MS = 2000;

const hosted = new Set<Bus>();

/** Whether this process hosts services, and each can do its work. */
export const isServing = (): boolean => hosted.size > 0 && [...hosted].every((bus) => bus.serving);

/** False once a connection has closed for good, which only a restart mends. */
export const isAlive = (): boolean => [...hosted].every((bus) => !bus.connection.isClosed());

const processRegistry = new Registry();

/** Senders measure a queue too, since it matters most when its consumer has gone. */
async function measureQueues(bus: Bus): Promise<void> {
  for (const queue of CHANNELS) {
    if (queue.kind !== "queue" || ![queue.to, ...queue.from].includes(bus.service)) continue;
    const { state, config } = await bus.manager.streams.info(streamOf(queue));
    metrics.lag.set({ queue: queue.name }, state.messages);
    if (config.max_bytes > 0) metrics.fullness.set({ queue: queue.name }, state.bytes / config.max_bytes);
  }
}

/** The process's metrics in Prometheus's text format. */
export async function readMetrics(): Promise<string> {
  if (processRegistry.getMetricsAsArray().length === 0) collectDefaultMetrics({ register: processRegistry });
  const measure = (bus: Bus): Promise<void> =>
    measureQueues(bus).then(
      () => metrics.up.set({ service: bus.service }, Number(bus.serving)),
      () => metrics.up.set({ service: bus.service }, 0),
    );
  await Promise.all([...hosted].map(measure));
  return Registry.merge([metricsRegistry, processRegistry]).metrics();
}

function isReady(): Promise<boolean> {
  const answered = Promise.all([...hosted].map((bus) => bus.connection.rtt())).then(isServing, () => false);
  return Promise.race([answered, sleep(READY_WITHIN_MS, false, { ref: false })]);
}

const settingsSchema = z.object({
  HOLDPOINT_METRICS_HOST: z.string().default("127.0.0.1"),
  HOLDPOINT_METRICS_PORT: z.coerce.number().int().min(1).max(65_535).optional(),
});

/** Adds a service to the process's metrics. The first one opens the port, where one is set. */
export async function exposeMetrics(bus: Bus, env: Environment): Promise<void> {
  const { HOLDPOINT_METRICS_HOST: host, HOLDPOINT_METRICS_PORT: port } = readSettings(settingsSchema, env);
  hosted.add(bus);
  bus.lifetime.whenStopping(() => hosted.delete(bus));
  if (!port || hosted.size > 1) return;
  const server = createServer((request, response) => {
    const path = request.url?.split("?")[0];
    if (path === "/healthz") return void response.writeHead(isAlive() ? 200 : 503).end();
    if (path === "/readyz") return void isReady().then((ready) => response.writeHead(ready ? 200 : 503).end());
    if (path !== "/metrics") return void response.writeHead(404).end();
    readMetrics().then(
      (text) => response.writeHead(200, { "content-type": metricsRegistry.contentType }).end(text),
      () => response.writeHead(500).end(),
    );
  });
  await once(server.listen(port, host), "listening").catch((error: unknown) => {
    const next = "Set HOLDPOINT_METRICS_PORT to a free port.";
    throw new HoldpointError("unavailable", `Cannot serve metrics on ${host}:${port}: ${messageOf(error)}. ${next}`);
  });
  bus.lifetime.onClose(() => server.close().closeAllConnections());
}
