// The collector is a stand-in: an HTTP server that keeps what it is sent.
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { afterAll, beforeAll, expect, test } from "vitest";
import { addHttpAgent, addPerson } from "./support/approvers.ts";
import { PATIENTLY, Stack } from "./support/stack.ts";

const SECRET = `ghp_${"Zx9Qw8Er7Ty6".repeat(3)}`;
const [TRACE, PARENT] = ["4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"];

const received = { logs: [], spans: [], keys: new Set(), refusals: 0 };
let status = 200;
const collector = createServer(async (request, response) => {
  const { resourceLogs = [], resourceSpans = [] } = await json(request);
  if (status !== 200) received.refusals++;
  else {
    received.keys.add(request.headers["x-key"]);
    received.logs.push(...resourceLogs.flatMap(({ scopeLogs }) => scopeLogs.flatMap(({ logRecords }) => logRecords)));
    received.spans.push(...resourceSpans.flatMap(({ scopeSpans }) => scopeSpans.flatMap(({ spans }) => spans)));
  }
  response.writeHead(status, { "content-type": "application/json" }).end("{}");
});

const attribute = ({ attributes }, name) => Object.values(attributes.find(({ key }) => key === name)?.value ?? {})[0];
const spansOf = (id) => received.spans.filter((span) => attribute(span, "holdpoint.proposal.id") === id);
const sentIds = () => received.logs.map((log) => attribute(log, "log.record.uid"));
const storedIds = async () => (await stack.sql("SELECT id FROM events ORDER BY seq")).map(({ id }) => id);

let stack: Stack;
let agent: Awaited<ReturnType<typeof addHttpAgent>>;

beforeAll(async () => {
  await once(collector.listen(0, "127.0.0.1"), "listening");
  const env = {
    HOLDPOINT_OTLP_URL: `http://127.0.0.1:${collector.address().port}`,
    OTEL_EXPORTER_OTLP_HEADERS: "x-key=k1",
  };
  stack = await Stack.start({ env, files: { "data/a.txt": "a\n" } });
  agent = await addHttpAgent(stack, "builder");
});
afterAll(async () => {
  await stack.dispose();
  collector.closeAllConnections();
  collector.close();
});

test("each event is a log record, and each proposal a span under its agent's, sampled or not", async () => {
  const ana = await addPerson(stack, "ana");
  await agent.propose("wipe", `rm -rf data # ${SECRET}`, {
    execute: true,
    session: "s1",
    traceparent: `00-${TRACE}-${PARENT}-00`,
  });
  await expect.poll(async () => (await agent.status("wipe")).state, PATIENTLY).toBe("pending");
  await ana.approve("wipe");
  await agent.settled("wipe");
  await agent.propose("broken", "false", { execute: true });
  await agent.settled("broken");
  const stored = await storedIds();
  await expect.poll(sentIds, PATIENTLY).toEqual(stored);

  const [rehearsal, wait, root] = spansOf("wipe");
  expect(root).toMatchObject({ name: "proposal", traceId: TRACE, parentSpanId: PARENT });
  expect(["holdpoint.verdict", "holdpoint.state", "session.id"].map((name) => attribute(root, name))).toEqual([
    "ask",
    "succeeded",
    "s1",
  ]);
  expect([rehearsal, wait]).toMatchObject(
    ["run", "approval"].map((name) => ({ name, traceId: TRACE, parentSpanId: root.spanId })),
  );
  const [{ wait_seconds }] = await stack.sql("SELECT wait_seconds FROM approvals");
  expect(Number(BigInt(wait.endTimeUnixNano) - BigInt(wait.startTimeUnixNano)) / 1e9).toBeCloseTo(wait_seconds, 3);
  expect(spansOf("broken").at(-1)).toMatchObject({ name: "proposal", status: { code: 2 } });
  expect(spansOf("broken").at(-1).parentSpanId).toBeUndefined();

  const vote = received.logs.find(({ eventName }) => eventName === "holdpoint.voted");
  expect(vote).toMatchObject({ traceId: TRACE, spanId: root.spanId });
  expect(JSON.parse(vote.body.stringValue)).toMatchObject({ voter: "ana", counted: true });
  expect([[...received.keys], JSON.stringify(received).includes(SECRET.slice(4))]).toEqual([["k1"], false]);
});

test("nothing is lost or sent again when the collector refuses, and Holdpoint restarts meanwhile", async () => {
  status = 400;
  await Promise.all(Array.from({ length: 15 }, (_, n) => agent.propose(`outage-${n}`, `sudo true ${n}`)));
  await storedIds();
  await expect.poll(() => received.refusals, PATIENTLY).toBeGreaterThan(0);
  await stack.process.stop();
  status = 200;
  await stack.up();
  const stored = await storedIds();
  await expect.poll(sentIds, PATIENTLY).toEqual(stored);
  expect(received.spans.filter((span) => attribute(span, "holdpoint.state") === "blocked")).toHaveLength(15);
});
