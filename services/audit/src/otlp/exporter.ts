import { randomUUID } from "node:crypto";
import { type ExportResult, ExportResultCode } from "@opentelemetry/core";
import { OTLPLogExporter } from "@opentelemetry/exporter-logs-otlp-http";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-http";
import { type Bus, metrics, OTLP_POSITION, positionsBucket } from "#bus";
import { IN_SPAN, pagesOf, type Span } from "../chain/stored.ts";
import type { ChainWriter } from "../chain/writer.ts";
import { type Database, listLiteral } from "../clickhouse/database.ts";
import { EVENT_COLUMNS, type EventRow, parseEvent } from "../questions/conditions.ts";
import { repeat } from "../schedule.ts";
import { type Sent, toLogs, toSpans } from "./signals.ts";

/** Well within the 20 MiB that a collector takes at once. */
const PAGE = { rows: 1000, bytes: 1024 ** 2 };
const EVERY_SECONDS = 2;
const TIMEOUT_MS = 10_000;
/** Longer than sending a page can take. */
const LEASE_MS = 3 * TIMEOUT_MS;
const STORY_TYPES =
  "'proposed', 'decided', 'modified', 'requested', 'joined', 'approved', 'started', 'finished', 'ended'";

interface Exporter<Item> {
  export(items: Item[], done: (result: ExportResult) => void): void;
}

/** The SDK's processors drop what they cannot send, so its exporters are called directly. */
async function send<Item>(exporter: Exporter<Item>, items: Item[]): Promise<void> {
  if (items.length === 0) return;
  const { code, error } = await new Promise<ExportResult>((resolve) => exporter.export(items, resolve));
  if (code !== ExportResultCode.SUCCESS) throw new Error(`The collector did not take the events: ${error?.message}`);
}

async function eventsWhere(database: Database, where: string, page: Span, order: string): Promise<Sent[]> {
  const query = `SELECT ${EVENT_COLUMNS}, id, recorded, trace_id FROM chain WHERE ${where} ORDER BY ${order}`;
  const rows = await database.select<EventRow & Omit<Sent, "data">>(query, page);
  return rows.map((row) => ({ ...row, ...parseEvent(row) }));
}

const keyOf = ({ agent, proposal_id }: Sent): string => `${agent} ${proposal_id}`;

/** The events of the proposals that a page is about. An id that is used again begins a new story. */
async function storiesOf(database: Database, events: Sent[], page: Span): Promise<Map<string, Sent[]>> {
  const ids = [...new Set(events.flatMap(({ proposal_id }) => proposal_id || []))];
  const stories = new Map<string, Sent[]>();
  if (ids.length === 0) return stories;
  const where = `type IN (${STORY_TYPES}) AND seq <= {through:UInt64} AND proposal_id IN ${listLiteral(ids)}`;
  for (const event of await eventsWhere(database, where, page, "time, seq")) {
    if (event.type === "proposed" || !stories.get(keyOf(event))?.push(event)) stories.set(keyOf(event), [event]);
  }
  return stories;
}

/**
 * Sends the record to an OpenTelemetry collector, in order. The position moves only once a page has been taken, so
 * nothing is lost, and a page may come twice.
 */
export async function exportToCollector(bus: Bus, database: Database, writer: ChainWriter, url: string): Promise<void> {
  const positions = await bus.store(positionsBucket);
  const options = (signal: string): { url: string; timeoutMillis: number } => ({
    url: `${url.replace(/\/+$/, "")}/v1/${signal}`,
    timeoutMillis: TIMEOUT_MS,
  });
  const [logs, traces] = [new OTLPLogExporter(options("logs")), new OTLPTraceExporter(options("traces"))];
  const holder = randomUUID();

  const sendPage = async (page: Span): Promise<void> => {
    const events = await eventsWhere(database, IN_SPAN, page, "seq");
    const stories = await storiesOf(database, events, page);
    const ended = events.flatMap((event) => (event.type === "ended" ? [stories.get(keyOf(event)) ?? []] : []));
    // Spans go first: where they are refused, no log record is sent again and again.
    await send(traces, toSpans(ended));
    await send(
      logs,
      toLogs(events, (event) => stories.get(keyOf(event))?.[0]),
    );
  };

  repeat(
    bus,
    "otlp",
    () => EVERY_SECONDS,
    async () => {
      if (!bus.serving) return;
      const { seq: through } = (await writer.settle()).checkpoint;
      const { value: { seq: after = 0, lease } = {}, revision } = await positions.entry(OTLP_POSITION);
      metrics.unsent.set(Math.max(through - after, 0));
      if (after >= through || (lease && lease.holder !== holder && lease.until > Date.now())) return;
      let [seq, held]: [number, number | undefined] = [after, revision];
      const store = async (isDone: boolean): Promise<boolean> => {
        const kept = isDone ? undefined : { holder, until: Date.now() + LEASE_MS };
        held = held === undefined ? undefined : await positions.swap(OTLP_POSITION, { seq, lease: kept }, held);
        return held !== undefined;
      };
      try {
        for await (const page of pagesOf(database, { after, through }, PAGE)) {
          if (bus.lifetime.stopping.aborted || !(await store(false))) return;
          await sendPage(page);
          seq = page.through;
          metrics.unsent.set(through - seq);
        }
      } finally {
        await store(true);
      }
    },
  );
}
