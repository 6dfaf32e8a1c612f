import { Counter, Gauge, Histogram, Registry } from "prom-client";
import type { AuditEvent } from "#protocol";

/** One for each process, however many services it hosts. */
export const metricsRegistry = new Registry();
const registers = [metricsRegistry];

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
  turnedAway: counter(
    "backlog_refusals",
    "Proposals refused because the audit backlog, or the disk of `up`, was full.",
  ),
  auditFailures: counter("audit_failures", "Failures of the audit service's tasks.", "task"),
  stored: counter("audit_stored_events", "Events written to ClickHouse."),
  unsent: gauge("audit_unsent_events", "Events that have yet to reach the OpenTelemetry collector."),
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
