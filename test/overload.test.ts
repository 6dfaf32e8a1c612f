import { afterAll, beforeAll, expect, test } from "vitest";
import { addHttpAgent } from "./support/approvers.ts";
import { shell } from "./support/raw-agent.ts";
import { Stack } from "./support/stack.ts";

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
