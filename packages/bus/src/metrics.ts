import { once } from "node:events";
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from "prom-client";
import { z } from "zod";
import { type AuditEvent, HoldpointError, messageOf } from "#protocol";
import type { Bus } from "./bus.ts";
import { streamOf } from "./channel.ts";
import { type Environment, readSettings } from "./settings.ts";
import { CHANNELS } from "./topology.ts";

/** One for the process, however many services it hosts. */
export const metricsRegistry = new Registry();
const registers = [metricsRegistry];
const hosted = new Set<Bus>();

const counter = <Label extends string>(name: string, help: string, ...labelNames: Label[]): Counter<Label> =>
  new Counter({ name: `holdpoint_${name}_total`, help, labelNames, registers });
const gauge = <Label extends string>(name: string, help: string, ...labelNames: Label[]): Gauge<Label> =>
  new Gauge({ name: `holdpoint_${name}`, help, labelNames, registers });

export const metrics = {
  events: counter("events", "Events recorded, by type.", "type"),
  decisions: counter("decisions", "Decisions, by verdict and first deciding rule.", "verdict", "rule"),
  blocked: counter("blocked_actions", "Blocked actions, by the kind of the deciding effect.", "kind"),
  violations: counter("permission_violations", "Attempts to go beyond what a caller is permitted.", "control"),
  stops: counter("stops", "Pauses and emergency stops.", "kind"),
  alerts: counter("alerts", "Alerts raised.", "kind"),
  turnedAway: counter("backlog_refusals", "Proposals refused because the audit backlog was full."),
  auditFailures: counter("audit_failures", "Failures of the audit service's tasks.", "task"),
  stored: counter("audit_stored_events", "Events written to ClickHouse."),
  chainBroken: gauge("audit_chain_broken", "1 if the last verification found a fault."),
  up: gauge("service_up", "1 while the service is serving and reaches NATS.", "service"),
  lag: gauge("queue_messages", "Messages that wait in a queue or are being handled.", "queue"),
  fullness: gauge("queue_fullness_ratio", "How much of a bounded queue's storage is used.", "queue"),
  latency: new Histogram({
    name: "holdpoint_queue_latency_seconds",
    help: "From a message being stored until it has been handled. For the queue `classified`, a decision.",
    labelNames: ["queue"],
    buckets: [0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 5, 30],
    registers,
  }),
  waits: new Histogram({
    name: "holdpoint_approval_wait_seconds",
    help: "From a request being opened until it closed.",
    labelNames: ["outcome"],
    buckets: [1, 5, 15, 60, 300, 900, 1800, 3600, 14_400],
    registers,
  }),
};

/** The rules by which the envelope blocks. */
const ENVELOPE = /^(mode|profile|platform|workspace|guard\.tamper|(allowed|blocked)_tools|permissions\..*)$/;

/** Counts events as they are stored in NATS, so that the figures go on while ClickHouse is down. */
export function countEvents(events: AuditEvent[]): void {
  for (const event of events) {
    if (event.id.startsWith("import:")) continue;
    metrics.events.inc({ type: event.type });
    if (event.type === "decided") countDecision(event.data);
    else if (event.type === "stopped") metrics.stops.inc({ kind: event.data.kind });
    else if (event.type === "alert") metrics.alerts.inc({ kind: event.data.kind });
    else if (event.type === "access_refused") metrics.violations.inc({ control: "gateway" });
    else if (event.type === "refused" && ["forbidden", "unauthenticated"].includes(event.data.code)) {
      metrics.violations.inc({ control: "bus" });
    }
  }
}

function countDecision({ verdict, reasons, effects }: (AuditEvent & { type: "decided" })["data"]): void {
  metrics.decisions.inc({ verdict, rule: reasons[0]?.rule ?? "" });
  if (verdict !== "block") return;
  metrics.blocked.inc({ kind: effects[reasons[0]?.effect ?? 0]?.kind ?? "" });
  const control = reasons.find(({ rule }) => ENVELOPE.test(rule))?.rule;
  if (control) metrics.violations.inc({ control });
}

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
  if (!metricsRegistry.getSingleMetric("process_start_time_seconds"))
    collectDefaultMetrics({ register: metricsRegistry });
  await Promise.all(
    [...hosted].map((bus) =>
      measureQueues(bus).then(
        () => metrics.up.set({ service: bus.service }, Number(bus.serving)),
        () => metrics.up.set({ service: bus.service }, 0),
      ),
    ),
  );
  return metricsRegistry.metrics();
}

const READY_WITHIN_MS = 2000;

/** Whether this process is serving, and each of its services reaches NATS. */
async function isReady(): Promise<boolean> {
  const answered = Promise.all([...hosted].map((bus) => bus.connection.rtt())).then(
    () => hosted.size > 0 && [...hosted].every((bus) => bus.serving),
    () => false,
  );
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
    if (path === "/healthz") return void response.end();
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
