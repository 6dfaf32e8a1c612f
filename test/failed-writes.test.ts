import { randomBytes } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pino } from "pino";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { Bus, connectNats, Keyring, Proposals, proposalsBucket, provision, runningBucket, streamOf } from "#bus";
import { classify, defaultClassifierSettings } from "#effects";
import { defaultPolicy } from "#rules";
import { freePort } from "../packages/cli/src/local/ports.ts";
import { findProgram } from "../packages/cli/src/programs/obtain.ts";
import { serveStops } from "../services/policy/src/controls/emergency.ts";
import { addGates } from "../services/policy/src/controls/gates.ts";
import { Memory } from "../services/policy/src/controls/memory.ts";
import type { Dependencies } from "../services/policy/src/dependencies.ts";
import { Ledger } from "../services/policy/src/ledger.ts";
import { moveTo } from "../services/policy/src/step.ts";
import { type Launched, launch } from "./support/processes.ts";
import { PATIENTLY } from "./support/stack.ts";

const folder = mkdtempSync(join(tmpdir(), "holdpoint-test-"));
let server: Launched;
let service: Dependencies;

beforeAll(async () => {
  const port = String(await freePort());
  server = launch([findProgram("nats-server"), "-js", "-a", "127.0.0.1", "-p", port, "-sd", folder]);
  await server.printed(/Server is ready/);
  const connection = await connectNats({ HOLDPOINT_NATS_URL: `127.0.0.1:${port}` }, "policy", "");
  await provision(connection, {});
  const bus = await Bus.over(connection, "policy", pino({ level: "silent" }));
  const keyring = new Keyring({ verifying: [], data: [{ id: "k", key: randomBytes(32).toString("base64") }] });
  const proposals = await Proposals.open(bus, keyring);
  const policy = { current: defaultPolicy };
  const [ledger, memory] = await Promise.all([Ledger.open(bus, proposals.vault), Memory.open(bus, policy)]);
  service = { bus, proposals, policy, ledger, memory, agents: new Map() };
  await addGates(service);
  await serveStops(service);
});
afterAll(async () => {
  await service.bus.lifetime.stop();
  await server.stop();
  rmSync(folder, { recursive: true });
});

async function begin(agent: string, id: string) {
  const [action, context] = [{ kind: "shell", command: "npm test" }, { workspace: "/w" }];
  const effects = classify(action, context, {}, defaultClassifierSettings);
  const detail = await service.proposals.vault.seal({ proposal: { action }, context, effects });
  const record = { agent, id, digest: "d", summary: "npm test", state: "running", execute: true, detail, outbox: [] };
  const ruling = { verdict: "allow", effects, reasons: [], next: "" };
  return service.ledger.create(record, "first", () => ({ record: { ...record, ruling, execution: { task: "run" } } }));
}

/** NATS refuses every write of a record meanwhile. */
async function whileWritesFail(work: () => Promise<unknown>) {
  const limit = (max_msg_size) => service.bus.manager.streams.update(streamOf(proposalsBucket), { max_msg_size });
  await limit(1);
  await work().finally(() => limit(-1));
}

test("a stop ends a run although its first writes fail, and only then unlists it", async () => {
  const run = await begin("runner", "long");
  const listed = async () => (await service.bus.store(runningBucket)).values();
  const failures = vi.spyOn(service.bus.log, "error");
  await whileWritesFail(async () => {
    await service.memory.stops.stop({ agent: "runner", kind: "stop", by: "operator" });
    await expect.poll(() => failures.mock.calls.length, PATIENTLY).toBeGreaterThan(0);
  });
  await expect.poll(async () => (await service.proposals.get(run)).state, PATIENTLY).toBe("cancelled");
  await expect.poll(listed, PATIENTLY).toEqual([]);
});

test("the failure that causes a pause says so although its first write fails", async () => {
  const result = await service.proposals.vault.seal({ exitCode: 1, stdout: "", stderr: "" });
  const fail = (run) =>
    service.ledger.advance(run, "outcome", (record) => ({
      record: { ...moveTo(record, "failed", "Failed."), result },
    }));
  for (const id of ["one", "two"]) await fail(await begin("looper", id));
  const third = await begin("looper", "three");
  await whileWritesFail(() => expect(fail(third)).rejects.toThrow());
  expect((await fail(third)).ruling.next).toContain("3 times in a row");
});
