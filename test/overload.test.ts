import { existsSync } from "node:fs";
import { request } from "node:http";
import { afterAll, beforeAll, expect, test } from "vitest";
import { addHttpAgent } from "./support/approvers.ts";
import { shell } from "./support/raw-agent.ts";
import { PATIENTLY, Stack, writeFiles } from "./support/stack.ts";

let stack: Stack;
beforeAll(async () => {
  stack = await Stack.start();
});
afterAll(() => stack.dispose());

test("a flooding agent is told to retry, another is served meanwhile, and what was turned away never happened", async () => {
  const [flooder, quiet] = await Promise.all([stack.addAgent("flooder"), stack.addAgent("quiet")]);
  const propose = (index: number) => flooder.propose({ id: `flood${index}`, action: shell("ls") });
  const flood = Promise.all(Array.from({ length: 3000 }, (_, index) => propose(index)));
  for (let turn = 0; turn < 20; turn++) expect((await quiet.propose({ action: shell("ls") })).verdict).toBe("allow");

  const replies = await flood;
  expect(new Set(replies.map((reply) => reply.verdict ?? reply.error.code))).toEqual(new Set(["allow", "busy"]));
  const [{ decided, refused }] = await stack.sql(
    "SELECT countIf(type = 'decided') AS decided, countIf(type = 'refused') AS refused FROM events WHERE agent = 'flooder'",
  );
  expect(Number(decided)).toBe(replies.filter(({ verdict }) => verdict).length);
  expect(Number(refused)).toBeGreaterThan(0);
  expect(Number(refused)).toBeLessThan(100);
  await expect.poll(async () => (await propose(replies.findIndex(({ error }) => error))).verdict).toBe("allow");
});

test("while one agent has 20 long commands, another's runs, and its own approved changes are applied and undone", async () => {
  const [hog, other] = await Promise.all([stack.addAgent("hog"), stack.addAgent("other")]);
  writeFiles(stack.workspace, { "docs/a.md": "a", "docs/b.md": "b" });
  await hog.run("delete", "rm -rf docs");
  await hog.reaches("delete", "pending");
  const long = Array.from({ length: 20 }, (_, index) => `long${index}`);
  for (const id of long) await hog.run(id, "sleep 600");
  const states = () => Promise.all(long.map(async (id) => (await hog.request("status", { id })).state));
  const waiting = [...Array(8).fill("running"), ...Array(12).fill("allowed")];
  await expect.poll(states, PATIENTLY).toEqual(waiting);

  await other.run("short", "echo hello");
  expect((await other.reaches("short", "succeeded")).result.stdout).toBe("hello\n");
  expect((await stack.cli("approve", "delete")).code).toBe(0);
  await hog.reaches("delete", "succeeded");
  expect(existsSync(stack.path("docs"))).toBe(false);
  expect((await stack.cli("undo", "delete")).code).toBe(0);
  expect([stack.read("docs/a.md"), await states()]).toEqual(["a", waiting]);

  await hog.run("last", "echo last");
  for (const id of long.toReversed()) await hog.request("cancel", { id });
  await hog.reaches("last", "succeeded");
  const [{ started }] = await stack.sql(
    "SELECT count() AS started FROM events WHERE type = 'started' AND proposal_id LIKE 'long%'",
  );
  expect(Number(started)).toBe(8);
});

test("an agent is answered while another's slow proposals, which came first, still wait", async () => {
  const [slow, quick] = await Promise.all([stack.addAgent("slow"), stack.addAgent("quick")]);
  let answered = 0;
  const action = shell(`echo ${"{a,b}".repeat(12)}`);
  const flood = Array.from({ length: 50 }, () => slow.propose({ action }).then(() => answered++));
  await slow.connection.flush();
  expect((await quick.propose({ action: shell("ls") })).verdict).toBe("allow");
  expect(answered).toBeLessThan(40);
  await Promise.all(flood);
});

test("an agent with 16 MiB under way over HTTP is told to retry, until those requests end", async () => {
  const { token } = await stack.json("agents", "add", "bulky");
  const headers = { authorization: `Bearer ${token}`, "content-type": "application/json", "content-length": 2 ** 19 };
  const unfinished = Array.from({ length: 40 }, () =>
    request(`${stack.urls.httpUrl}/v1/proposals`, { method: "POST", headers }).on("error", () => {}),
  );
  for (const each of unfinished) each.write("{");
  const propose = async () => (await stack.http(token, "POST", "/v1/proposals", { action: shell("ls") })).status;
  await expect.poll(propose, PATIENTLY).toBe(429);
  for (const each of unfinished) each.destroy();
  await expect.poll(propose, PATIENTLY).toBe(200);
});

test("SIGTERM answers what was taken, and the record is whole after the next start", async () => {
  const agent = await stack.addAgent("drained");
  const told = [];
  const waiter = await addHttpAgent(stack, "waiter");
  await waiter.propose("held", "rm -rf src");
  const waiting = waiter.settled("held");
  const work = async (worker: number) => {
    for (let turn = 0; turn < 500; turn++) {
      const id = `w${worker}-${turn}`;
      const data = JSON.stringify({ id, action: shell("ls") });
      const reply = await agent.connection
        .request("holdpoint.agent.drained.propose", data, { timeout: 10_000 })
        .catch(() => undefined);
      if (!reply?.json().verdict) return;
      if (told.push(id) === 200) stack.process.child.kill("SIGTERM");
    }
  };
  await Promise.all(Array.from({ length: 20 }, (_, worker) => work(worker)));
  expect((await waiting).state).toBe("pending");
  expect((await stack.process.finished).code).toBe(0);

  await stack.up();
  const decided = () => stack.sql("SELECT proposal_id FROM events WHERE agent = 'drained' AND type = 'decided'");
  expect((await decided()).map(({ proposal_id }) => proposal_id).sort()).toEqual(told.sort());
});
