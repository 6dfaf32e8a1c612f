import { afterAll, beforeAll, expect, test } from "vitest";
import { freePort } from "../packages/cli/src/local/ports.ts";
import { PATIENTLY, Stack } from "./support/stack.ts";

let stack: Stack;
let port: number;
const ask = (path) => fetch(`http://127.0.0.1:${port}${path}`);
const metricLines = async () => (await (await ask("/metrics")).text()).split("\n");

beforeAll(async () => {
  port = await freePort();
  stack = new Stack({ env: { HOLDPOINT_METRICS_PORT: String(port) } });
  await stack.up();
});
afterAll(() => stack?.dispose());

test("the metrics and readiness of `up` cover every service", async () => {
  const propose = (body) => stack.http(stack.token("agent"), "POST", "/v1/proposals", body);
  const shell = (command) => ({ id: "one", action: { kind: "shell", command } });
  expect((await propose(shell("ls"))).body.verdict).toBe("allow");
  // The policy service refuses the first, and the classifier the second.
  expect((await propose(shell("pwd"))).status).toBe(409);
  expect((await propose({ execute: true, action: { kind: "intent", text: "hello" } })).status).toBe(400);

  await expect
    .poll(metricLines, PATIENTLY)
    .toEqual(
      expect.arrayContaining([
        'holdpoint_decisions_total{verdict="allow",rule="safety.level"} 1',
        'holdpoint_events_total{type="refused"} 2',
        'holdpoint_queue_latency_seconds_count{queue="classified"} 2',
        'holdpoint_queue_messages{queue="watchdog"} 1',
      ]),
    );
  const lines = await metricLines();
  expect(lines.filter((line) => /^holdpoint_service_up\{.* 1$/.test(line))).toHaveLength(7);
  expect(lines.filter((line) => line.startsWith("process_resident_memory_bytes"))).toHaveLength(1);
  expect((await ask("/readyz")).status).toBe(200);
});
