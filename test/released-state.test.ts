// What users stored with a release must open in every later one. The release is built from git history and really run,
// since a saved folder would not last: requests, undo data and NATS's records all expire by the clock.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { proposalsBucket } from "#bus";
import { cacheDir } from "#client/search-path";
import { findProgram } from "../packages/cli/src/programs/obtain.ts";
import { addHttpAgent, addPerson, recorded, withTemporal } from "./support/approvers.ts";
import { asService } from "./support/as-service.ts";
import { launch } from "./support/processes.ts";
import { shell } from "./support/raw-agent.ts";
import { HOLDPOINT, PATIENTLY, Stack } from "./support/stack.ts";

const RELEASE = "c2b299a";
const policy = `
agents:
  thrifty: { limits: { rates: { max: 1, per: 1h } } }
approvals:
  routes: [{ id: pair, match: { agent: pair }, quorum: 2 }]
rules: [{ id: keep-migrations, match: { kind: filesystem.delete, target: migrations/** }, verdict: block }]
`;

const command = [...HOLDPOINT];
const stack = new Stack({
  policy,
  command,
  files: {
    "notes.txt": "old\n",
    "data/a.db": "a",
    "logs/a.db": "a",
    "migrations/1.sql": "a",
    "tidy.js": 'require("fs").rmSync("migrations/1.sql")',
  },
});
const agents = {};
let [ana, ben, natsAgent, chain, offline] = [];

async function buildRelease() {
  const folder = join(stack.root, "release");
  mkdirSync(folder);
  execFileSync("tar", ["-x", "-C", folder], {
    input: execFileSync("git", ["archive", RELEASE], { maxBuffer: 2 ** 27 }),
  });
  symlinkSync(resolve("node_modules"), join(folder, "node_modules"));
  const built = await launch([process.execPath, "--import", "tsx", "scripts/build.ts"], { cwd: folder }).finished;
  expect(built.code, built.stderr).toBe(0);
  return join(folder, "dist/holdpoint.js");
}

const allEvents = () => stack.sql("SELECT seq, id, type, data FROM events ORDER BY seq");

beforeAll(async () => {
  command[1] = await buildRelease();
  // With a cache of its own it takes the NATS that its users have, which on Debian 12 is 2.9.
  const programs = { HOLDPOINT_CACHE: join(cacheDir(), RELEASE), HOLDPOINT_TEMPORAL_CLI: findProgram("temporal") };
  Object.assign(stack.env, programs);
  await stack.up();
  [ana, ben] = [await addPerson(stack, "ana"), await addPerson(stack, "ben")];
  for (const name of ["plain", "pair", "halted", "granted", "thrifty"]) agents[name] = await addHttpAgent(stack, name);
  natsAgent = await stack.addAgent("raw");

  await agents.plain.propose("brief", "touch brief.txt");
  await agents.thrifty.propose("spent", "touch a");
  await agents.pair.hold("halfway", "rm -rf data");
  await ana.approve("halfway");
  await agents.granted.propose("first", "rm -rf logs");
  await ana.approve("first", { grant: { uses: 2 } });
  await agents.granted.settled("first");
  await natsAgent.run("undoable", "echo new > notes.txt");
  await natsAgent.reaches("undoable", "succeeded");
  await natsAgent.run("script", "node tidy.js");
  await natsAgent.reaches("script", "blocked");
  await stack.http(stack.token("operator"), "POST", "/v1/stops", { agent: "halted", reason: "From before" });
  chain = await allEvents();
  await natsAgent.connection.close();
  await stack.process.stop();

  command[1] = HOLDPOINT[1];
  for (const name of Object.keys(programs)) delete stack.env[name];
  offline = await stack.json("audit", "find", "--target", "migrations/1.sql");
  await stack.up();
}, 300_000);
afterAll(() => stack.dispose());

test("a brief record is read in full, and takes its report", async () => {
  const stored = () =>
    asService(stack, "policy", async ({ bus }) => (await bus.store(proposalsBucket)).get("brief.plain"));
  expect(await stored()).toMatchObject({ ruling: { effects: [] }, outbox: [{ allowed: {} }] });
  const status = { state: "allowed", effects: [{ kind: "filesystem.write", target: stack.path("brief.txt") }] };
  expect(await agents.plain.propose("brief", "touch brief.txt")).toMatchObject(status);
  const reported = await stack.http(agents.plain.token, "POST", "/v1/proposals/brief/report", { exitCode: 0 });
  expect(reported.body).toMatchObject({ ...status, state: "succeeded" });
  const events = await stack.sql("SELECT id FROM events WHERE proposal_id = 'brief' ORDER BY seq");
  expect(await stack.eventTypes("brief")).toEqual(["proposed", "decided", "reported", "ended"]);

  const { summary, outbox } = await stored();
  const migrated = await asService(stack, "policy", async ({ keyring }) =>
    JSON.parse(keyring.decrypt(Buffer.from(outbox[0].sent.inline, "base64")).toString()),
  );
  expect([summary, migrated.events]).toMatchObject(["touch brief.txt", events.slice(0, 2)]);
});

test("a request with one of two votes needs only the other, and its workflow finishes", async () => {
  expect(await ben.read("halfway")).toMatchObject({ needed: 1, votes: [{ voter: "ana" }] });
  await withTemporal(stack, async ({ workflow }) => {
    const { runId, status } = await workflow.getHandle("approval/pair/halfway").describe();
    expect(status.name).toBe("RUNNING");
    await ben.approve("halfway");
    await workflow.getHandle("approval/pair/halfway", runId).result();
  });
  expect((await agents.pair.settled("halfway")).state).toBe("succeeded");
  expect(existsSync(stack.path("data"))).toBe(false);
});

test("a stop holds until it is lifted, and a limit remembers", async () => {
  expect((await agents.halted.propose("stopped", "ls")).reasons[0].message).toContain("From before");
  await stack.cli("resume", "--agent", "halted");
  await expect
    .poll(async () => (await agents.halted.propose(crypto.randomUUID(), "ls")).verdict, PATIENTLY)
    .toBe("allow");
  expect((await agents.thrifty.propose("over", "touch b")).reasons[0].rule).toBe("limits.rates");
});

test("a standing grant has the uses that it was given", async () => {
  const states = [];
  for (const id of ["second", "third", "fourth"]) states.push((await agents.granted.propose(id, "rm -rf logs")).state);
  expect(states).toEqual(["allowed", "allowed", "pending"]);
});

test("an agent's NATS credentials work, and its run can be undone", async () => {
  const agent = await stack.connect(natsAgent.credentials);
  expect((await agent.propose({ action: shell("ls") })).verdict).toBe("allow");
  expect(stack.read("notes.txt")).toBe("new\n");
  await stack.json("undo", "undoable");
  expect(stack.read("notes.txt")).toBe("old\n");
  await recorded(stack, "undoable", "undone", 1);
});

test("the record is searched before any service has started on it, and what it measured is replayed", async () => {
  expect(offline.proposals).toMatchObject([{ proposal_id: "script", places: [], undone: "" }]);
  const draft = join(stack.root, "draft.yaml");
  writeFileSync(draft, policy.replace(/^rules.*/m, ""));
  const { changes } = await stack.json("policy", "replay", draft, "--agent", "raw");
  expect(changes).toMatchObject([{ from: "block", was: "keep-migrations", examples: [{ id: "script" }] }]);
});

test("the audit chain goes on from where it was, and verifies", async () => {
  const now = await allEvents();
  expect(now.length).toBeGreaterThan(chain.length);
  expect(now.slice(0, chain.length)).toEqual(chain);
  expect((await stack.cli("audit", "verify")).code).toBe(0);
});
