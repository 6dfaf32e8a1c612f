import { expect, test } from "vitest";
import { metrics } from "./metrics.ts";
import { includeThread, readMetrics, thisThread } from "./monitoring.ts";

test("threads' counts add up, and what several measure does not", async () => {
  metrics.stored.inc(2);
  metrics.lag.set({ queue: "events" }, 5);
  const exclude = includeThread({ ...thisThread });
  const both = (await readMetrics()).split("\n");
  expect(both).toContain("holdpoint_audit_stored_events_total 4");
  expect(both).toContain('holdpoint_queue_messages{queue="events"} 5');
  exclude();
  expect((await readMetrics()).split("\n")).toContain("holdpoint_audit_stored_events_total 2");
});
