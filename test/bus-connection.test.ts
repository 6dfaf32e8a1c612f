import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pino } from "pino";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import {
  Bus,
  connectNats,
  consume,
  exposeMetrics,
  Mirror,
  messageTo,
  pendingBucket,
  provision,
  settlementsQueue,
  streamOf,
} from "#bus";
import { agentSubject } from "#protocol";
import { freePort } from "../packages/cli/src/local/ports.ts";
import { findProgram } from "../packages/cli/src/programs/obtain.ts";
import { natsTransport } from "../packages/client/src/transports/nats.ts";
import { type Launched, launch } from "./support/processes.ts";
import { PATIENTLY } from "./support/stack.ts";

const folder = mkdtempSync(join(tmpdir(), "holdpoint-test-"));
const config = join(folder, "nats.conf");
let server: Launched;
let address: string;

function configure(access: string) {
  writeFileSync(config, `listen: "${address}"\njetstream: { store_dir: "${folder}" }\n${access}`);
}

async function restart(access = "") {
  await server?.stop();
  configure(access);
  server = launch([findProgram("nats-server"), "--config", config]);
  await server.printed(/Server is ready/);
}

async function open() {
  const connection = await connectNats({ HOLDPOINT_NATS_URL: address }, "policy", "");
  const bus = await Bus.over(connection, "policy", pino({ level: "silent" }));
  onTestFinished(() => bus.lifetime.stop());
  await provision(connection, {});
  return bus;
}

beforeAll(async () => {
  address = `127.0.0.1:${await freePort()}`;
  await restart();
});
afterAll(async () => {
  await server.stop();
  rmSync(folder, { recursive: true });
});

test("listing or watching a bucket leaves no consumer behind", async () => {
  const bus = await open();
  const store = await bus.store(pendingBucket);
  const consumers = async () => (await bus.manager.streams.info(streamOf(pendingBucket))).state.consumer_count;
  expect(await store.values()).toEqual([]);
  await store.put("key", { agent: "a", id: "1" });
  expect(await store.values()).toHaveLength(1);
  const stop = await store.watch(
    () => {},
    () => {},
  );
  await expect.poll(consumers, { timeout: 10_000 }).toBe(1);
  stop();
  await expect.poll(consumers, { timeout: 10_000 }).toBe(0);
});

test("a service and an agent carry on after NATS has refused them again and again", async () => {
  const bus = await open();
  const mirror = await Mirror.open(bus, pendingBucket);
  const handled = [];
  await consume(bus, settlementsQueue, async ({ id }) => void handled.push(id));
  bus.subscribe(agentSubject("a", "status"), async ({ reply }) =>
    bus.reply(reply, { error: { code: "not_found", message: "Heard." } }),
  );
  const agent = await natsTransport({ natsUrl: address, name: "a" });
  onTestFinished(() => agent.close());
  const ask = () => agent.request("status", { id: "1" }, { timeoutMs: 1000 }).catch(({ message }) => message);

  await restart('authorization: { user: "other", password: "other" }');
  await expect.poll(ask, PATIENTLY).toMatch(/NATS refuses the credentials of a .* revoked/);
  // The library's default is to give up at the second refusal.
  await expect.poll(() => server.output.stderr.split("authentication error").length, PATIENTLY).toBeGreaterThan(8);
  await restart();

  const other = await open();
  await other.send(messageTo(settlementsQueue, { agent: "a", id: "after" }));
  await (await other.store(pendingBucket)).put("after", { agent: "a", id: "after" });
  await expect.poll(ask, { ...PATIENTLY, timeout: 30_000 }).toBe("Heard.");
  await expect.poll(() => [handled, mirror.get("after")?.id], PATIENTLY).toEqual([["after"], "after"]);
});

test("a service whose connection has closed for good fails /healthz", async () => {
  const [bus, port] = [await open(), await freePort()];
  await exposeMetrics(bus, { HOLDPOINT_METRICS_PORT: String(port) });
  const health = async () => (await fetch(`http://127.0.0.1:${port}/healthz`)).status;
  expect(await health()).toBe(200);
  await bus.connection.close();
  expect(await health()).toBe(503);
});
