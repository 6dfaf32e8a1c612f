import { randomBytes } from "node:crypto";
import { expect, test } from "vitest";
import { eventSubject, Keyring, Vault } from "#bus";
import { newEvent } from "#protocol";
import { packOutbox, unpackOutbox } from "./outbox.ts";
import { proposedEvent } from "./proposed-event.ts";
import { endByExitCode } from "./step.ts";

const vault = new Vault(new Keyring({ verifying: [], data: [{ id: "k", key: randomBytes(32).toString("base64") }] }));
const stored = (value) => JSON.parse(JSON.stringify(value));

async function firstStep(changes = {}) {
  const effects = [{ kind: "shell.run", target: "make", scope: "workspace", network: false, risk: "warning", why: "" }];
  const detail = { proposal: { action: { kind: "shell", command: "TOKEN=abc123 make" } }, context: {}, effects };
  const ruling = { verdict: "allow", risk: "warning", effects, reasons: [], next: "Go ahead." };
  const record = { agent: "a", id: "1", digest: "d", state: "allowed", ruling, policyHash: "p", ...changes };
  record.detail = await vault.seal(detail);
  const decided = { type: "decided", data: { ...ruling, policyHash: "p", memory: { tightened: true } } };
  const events = [proposedEvent(detail, "d"), decided].map((body) => newEvent(body, eventSubject(record)));
  return { record, consequences: { events, parcels: [] } };
}

test("an outright allow keeps little, and gives the same events again after its report", async () => {
  const { record, consequences } = await firstStep();
  const entry = stored(await packOutbox(vault, "input", record, consequences));
  expect(JSON.stringify(entry).length).toBeLessThan(300);
  expect(await unpackOutbox(vault, entry, stored(endByExitCode(record, 1)))).toEqual(consequences);
});

test.each([{ execute: true }, { state: "pending" }])("with %o the events outlast a new ruling", async (changes) => {
  const { record, consequences } = await firstStep(changes);
  const entry = stored(await packOutbox(vault, "input", record, consequences));
  const later = { ...record, ruling: { verdict: "block", effects: [] } };
  expect(await unpackOutbox(vault, entry, later)).toEqual(consequences);
});
