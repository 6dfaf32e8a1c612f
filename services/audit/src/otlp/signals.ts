// Events as OpenTelemetry's log records and spans. Every id follows from the record, so what is sent twice is the same.
import {
  type Attributes,
  type Context,
  isValidTraceId,
  ROOT_CONTEXT,
  SpanStatusCode,
  TraceFlags,
  trace,
} from "@opentelemetry/api";
import { SeverityNumber } from "@opentelemetry/api-logs";
import { resourceFromAttributes } from "@opentelemetry/resources";
import { LoggerProvider, type ReadableLogRecord } from "@opentelemetry/sdk-logs";
import { AlwaysOnSampler, type ReadableSpan, TracerProvider } from "@opentelemetry/sdk-trace";
import { type Reason, type StoredEvent, sha256 } from "#protocol";

export type Sent = StoredEvent & { id: string; recorded: string; trace_id: string };

const resource = resourceFromAttributes({ "service.name": "holdpoint" });
const nothing = async (): Promise<void> => {};
const FAILURES = ["failed", "unknown"];

/** A span begins with an event of its type, and lasts until the next that ends it. */
const PHASES: Record<string, { name: string; endedBy: string[] }> = {
  requested: { name: "approval", endedBy: ["approved", "modified", "ended"] },
  joined: { name: "approval", endedBy: ["approved", "requested", "ended"] },
  started: { name: "run", endedBy: ["started", "requested", "joined", "finished", "ended"] },
};

const spanIdOf = ({ agent, proposal_id }: Sent, part = ""): string =>
  sha256(`${agent} ${proposal_id} ${part}`).slice(0, 16);

/** A hook's trail names no trace. */
function traceIdOf({ agent, proposal_id, trace_id }: Sent): string {
  return isValidTraceId(trace_id) ? trace_id : sha256(`${agent} ${proposal_id}`).slice(0, 32);
}

function within(traceId: string, spanId: string): Context {
  return trace.setSpanContext(ROOT_CONTEXT, { traceId, spanId, traceFlags: TraceFlags.SAMPLED });
}

function subjectOf({ agent, proposal_id, session, imported }: Sent): Attributes {
  const given = {
    "holdpoint.agent": agent,
    "holdpoint.proposal.id": proposal_id,
    "session.id": session,
    "holdpoint.imported": imported,
  };
  return Object.fromEntries(Object.entries(given).filter(([, value]) => value));
}

function severityOf({ type, data }: Sent): "INFO" | "WARN" {
  const isRefusal = type.endsWith("refused") || (type === "decided" && data.verdict === "block");
  return isRefusal || ["alert", "stopped"].includes(type) || FAILURES.includes(String(data.state)) ? "WARN" : "INFO";
}

/** `firstOf` gives the first event of an event's proposal, which alone is sure to name the trace. */
export function toLogs(events: Sent[], firstOf: (event: Sent) => Sent | undefined): ReadableLogRecord[] {
  const records: ReadableLogRecord[] = [];
  const processors = [
    { onEmit: (record: ReadableLogRecord) => void records.push(record), forceFlush: nothing, shutdown: nothing },
  ];
  const logger = new LoggerProvider({ resource, processors }).getLogger("holdpoint");
  for (const event of events) {
    const first = firstOf(event);
    logger.emit({
      eventName: `holdpoint.${event.type}`,
      timestamp: new Date(event.time),
      observedTimestamp: new Date(event.recorded),
      severityText: severityOf(event),
      severityNumber: SeverityNumber[severityOf(event)],
      // As text, since a number from an agent may fit none of OTLP's types, and a collector would refuse the page.
      body: JSON.stringify(event.data),
      attributes: {
        "log.record.uid": event.id,
        "holdpoint.seq": event.seq,
        "holdpoint.event": event.type,
        ...subjectOf(event),
      },
      context: first ? within(traceIdOf(first), spanIdOf(first)) : ROOT_CONTEXT,
    });
  }
  return records;
}

function outcomeOf(story: Sent[]): Attributes {
  const dataOf = (...types: string[]): Sent["data"] => story.findLast(({ type }) => types.includes(type))?.data ?? {};
  const { verdict, risk, reasons = [] } = dataOf("decided", "modified");
  return {
    "holdpoint.summary": dataOf("proposed", "modified").summary,
    "holdpoint.verdict": verdict,
    "holdpoint.risk": risk,
    "holdpoint.rules": [...new Set((reasons as Reason[]).map(({ rule }) => rule))],
    "holdpoint.state": dataOf("ended").state,
  } as Attributes;
}

/** A story is the events of one proposal that has ended, in the order in which they happened. */
export function toSpans(stories: Sent[][]): ReadableSpan[] {
  const spans: ReadableSpan[] = [];
  const next = { traceId: "", spanId: "" };
  const tracer = new TracerProvider({
    resource,
    // The record is complete, whatever the agent samples.
    sampler: new AlwaysOnSampler(),
    idGenerator: { generateTraceId: () => next.traceId, generateSpanId: () => next.spanId },
    spanProcessors: [
      { onStart: () => {}, onEnd: (span) => void spans.push(span), forceFlush: nothing, shutdown: nothing },
    ],
  }).getTracer("holdpoint");

  for (const story of stories) {
    const [first, end] = [story[0], story.findLast(({ type }) => type === "ended")];
    if (!first || !end) continue;
    Object.assign(next, { traceId: traceIdOf(first), spanId: spanIdOf(first) });
    const [, , parent] = String(first.data.traceparent ?? "").split("-");
    const attributes = { ...subjectOf(first), ...outcomeOf(story) };
    const root = tracer.startSpan(
      "proposal",
      { startTime: new Date(first.time), attributes },
      parent ? within(next.traceId, parent) : ROOT_CONTEXT,
    );
    for (const [index, event] of story.entries()) {
      const phase = PHASES[event.type];
      if (!phase) continue;
      next.spanId = spanIdOf(event, event.id);
      const closing = story.slice(index + 1).find(({ type }) => phase.endedBy.includes(type)) ?? end;
      const options = { startTime: new Date(event.time), attributes: subjectOf(first) };
      const span = tracer.startSpan(phase.name, options, trace.setSpan(ROOT_CONTEXT, root));
      if (closing.data.exitCode) span.setStatus({ code: SpanStatusCode.ERROR });
      span.end(new Date(closing.time));
    }
    if (FAILURES.includes(String(end.data.state)))
      root.setStatus({ code: SpanStatusCode.ERROR, message: String(end.data.why) });
    root.end(new Date(end.time));
  }
  return spans;
}
