import { randomBytes } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pino } from "pino";
import { afterAll, beforeAll, expect, test } from "vitest";
import { Bus, connectNats, eventsQueue, Keyring, Proposals, proposalsBucket, provision, streamOf } from "#bus";
import { classify, defaultClassifierSettings, redact, redactRuling, redactVerdict } from "#effects";
import { freePort } from "../packages/cli/src/local/ports.ts";
import { findProgram } from "../packages/cli/src/programs/obtain.ts";
import { Ledger } from "../services/policy/src/ledger.ts";
import { moveTo } from "../services/policy/src/step.ts";
import { type Launched, launch } from "./support/processes.ts";

const secret = `ghp_${"a1B2c3".repeat(6)}`;
const action = { kind: "shell", command: `touch ${secret}` };
const context = { workspace: "/w", cwd: "/w" };
const detail = { proposal: { action }, context, effects: classify(action, context, {}, defaultClassifierSettings) };
const reasons = [{ rule: "r", message: `This creates ${secret}.`, effect: 0 }];
const ruling = { verdict: "allow", risk: "warning", effects: detail.effects, reasons, next: "Go ahead." };
const EVENTS = streamOf(eventsQueue);

const folder = mkdtempSync(join(tmpdir(), "holdpoint-test-"));
let server: Launched;
let bus: Bus;
let proposals: Proposals;

beforeAll(async () => {
  const port = String(await freePort());
  server = launch([findProgram("nats-server"), "-js", "-a", "127.0.0.1", "-p", port, "-sd", folder]);
  await server.printed(/Server is ready/);
  const connection = await connectNats({ HOLDPOINT_NATS_URL: `127.0.0.1:${port}` }, "policy", "");
  await provision(connection, {});
  bus = await Bus.over(connection, "policy", pino({ level: "silent" }));
  const data = [{ id: "k", key: randomBytes(32).toString("base64") }];
  proposals = await Proposals.open(bus, new Keyring({ verifying: [], data }));
});
afterAll(async () => {
  await bus.lifetime.stop();
  await server.stop();
  rmSync(folder, { recursive: true });
});

async function allow(ledger: Ledger, id: string, input = "first") {
  const brief = {
    agent: "a",
    id,
    digest: "d",
    state: "allowed",
    execute: false,
    changedAt: "2030-01-02T03:04:05.678Z",
  };
  const rest = { ruling: redactVerdict(ruling, redact), policyHash: "p", detail: await proposals.vault.seal(detail) };
  return ledger.createBrief({ ...brief, ...rest, outbox: [] }, input, detail, { tightened: true });
}

const openLedger = () => Ledger.open(bus, proposals.vault);
const storedAs = async (id: string) => (await bus.store(proposalsBucket)).get(`${id}.a`);
const lastEvents = async () => (await bus.manager.streams.getMessage(EVENTS, { last_by_subj: ">" })).string();
const eventCount = async () => (await bus.manager.streams.info(EVENTS)).state.messages;

test("an outright allow is stored brief and without its secret, and is read in full", async () => {
  const record = await allow(await openLedger(), "plain");
  expect(record).toMatchObject({ summary: "touch [REDACTED]", ruling: redactRuling(ruling, redact) });
  expect(await proposals.find(record)).toEqual(record);

  const stored = await storedAs("plain");
  expect([stored.summary, stored.ruling.effects]).toEqual([undefined, []]);
  expect(await lastEvents()).toContain('"why":"creates [REDACTED]"');
  expect(JSON.stringify(stored) + (await lastEvents())).not.toContain("ghp_");
});

test("its input gives the very same events again, also once a later step has stored it in full", async () => {
  const ledger = await openLedger();
  const record = await allow(ledger, "again");
  const first = await lastEvents();
  const deliverAgain = async () => {
    const before = await eventCount();
    expect(await allow(ledger, "again")).toBeUndefined();
    await ledger.create(record, "first", () => expect.unreachable());
    expect([await eventCount(), await lastEvents()]).toEqual([before + 1, first]);
  };
  await deliverAgain();
  await ledger.advance(record, "report", (current) => ({ record: moveTo(current, "succeeded", "Done.") }));
  expect(await storedAs("again")).toMatchObject({
    summary: record.summary,
    ruling: { effects: [{ kind: "filesystem.write" }] },
  });
  await deliverAgain();
});

test("it is not answered while its events cannot be stored", async ({ onTestFinished }) => {
  await bus.manager.streams.update(EVENTS, { max_bytes: 1 });
  onTestFinished(() => provision(bus.connection, {}));
  await expect(allow(await openLedger(), "unrecorded")).rejects.toMatchObject({ code: "busy" });
});

test("where a gate has a say, nothing is stored or recorded", async () => {
  const ledger = await openLedger();
  ledger.gate(async (_before, { record }) => ({ record: moveTo(record, "blocked", "Stopped.") }));
  const before = await eventCount();
  expect(await allow(ledger, "stopped")).toBeUndefined();
  expect([await storedAs("stopped"), await eventCount()]).toEqual([undefined, before]);
});

test.each(["a.*", "a.>", "a b", "a..b", ""])("a record is not stored under the key %j", async (key) => {
  await expect((await bus.store(proposalsBucket)).swap(key, {}, 0)).rejects.toThrow("cannot be a key");
});
