import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, expect, test } from "vitest";
import { ballotsBucket, voteStatement } from "#bus";
import { recordKey } from "#lifecycle";
import { type Approver, addHttpAgent, addPerson, recorded, withTemporal } from "./support/approvers.ts";
import { asService } from "./support/as-service.ts";
import { PATIENTLY, Stack } from "./support/stack.ts";

const policy = `
approvals:
  routes:
    - { id: pair, match: { agent: [pair, legible] }, quorum: 2 }
    - { id: lenient, match: { agent: lenient }, timeout: 4s, fallback: allow }
    - { id: brief, match: { agent: brief }, timeout: 3s }
    - { id: tiers, match: { agent: tiers }, users: ana, escalation: [{ after: 3s, users: ben }] }
`;
const STEPS = ["opened", "voted-once", "stored", "unopened", "edit-stored", "reject-stored", "counting"];

let stack: Stack;
let ana: Approver;
let ben: Approver;

beforeAll(async () => {
  stack = await Stack.start({ policy, files: Object.fromEntries(STEPS.map((step) => [`${step}/a.db`, "a"])) });
  [ana, ben] = [await addPerson(stack, "ana"), await addPerson(stack, "ben")];
});
afterAll(() => stack.dispose());

const withBallots = (work) =>
  asService(stack, "gateway", async ({ bus, keyring }) => work(await bus.store(ballotsBucket), keyring));

test("a rejection whose signal never arrives still beats the fallback allow, and a later approval", async () => {
  const agent = await addHttpAgent(stack, "lenient");
  for (const id of ["silenced", "overtaken"]) {
    await agent.propose(id, `rm -rf ${id}`);
    const ref = { agent: "lenient", id };
    const vote = { ...ref, voteId: id, voter: "ana", channel: "api", choice: "reject", time: new Date().toISOString() };
    await withBallots((ballots, keyring) => ballots.put(recordKey(ref), [keyring.sign(voteStatement, vote)]));
  }
  expect(await ben.approve("overtaken")).toContain("already rejected by ana");
  expect(await agent.settled("silenced")).toMatchObject({ state: "rejected", next: expect.stringContaining("ana") });
});

test("Temporal's own tools show what a request is, who has answered and how it ended", async () => {
  const agent = await addHttpAgent(stack, "legible");
  await agent.propose("shown", `rm -rf ghp_${"a1B2c3".repeat(6)}`);
  await ana.approve("shown");
  await withTemporal(stack, async ({ workflow }) => {
    const handle = workflow.getHandle("approval/legible/shown");
    const standing = {
      state: "pending",
      summary: "rm -rf [REDACTED]",
      needed: 1,
      routes: [{ route: "pair", approvedBy: ["ana"] }],
    };
    await expect
      .poll(async () => (await handle.describe()).memo, PATIENTLY)
      .toMatchObject({ ...standing, next: "deadline" });
    expect(await handle.query("standing")).toMatchObject(standing);
    await ben.vote("shown", "reject");
    expect(await handle.result()).toBe("rejected");
    const { memo } = await handle.describe();
    expect([memo.state, memo.next]).toEqual(["rejected", undefined]);
  });
});

test("signals hurry nothing, and a terminated workflow is replaced", async () => {
  const agent = await addHttpAgent(stack, "plain");
  await agent.propose("meddled", "rm -rf x");
  await withTemporal(stack, async ({ workflow }) => {
    const handle = workflow.getHandle("approval/plain/meddled");
    await expect.poll(() => handle.describe(), PATIENTLY).toBeDefined();
    await handle.signal("changed");
    await handle.signal("vote", { choice: "approve", voter: "ana" });
    await recorded(stack, "meddled", "vote_refused", 1);
    await handle.terminate();
  });
  expect((await agent.status("meddled")).state).toBe("pending");
  expect(await ana.approve("meddled")).toBe("approved");
});

test("with Temporal, the worker and NATS killed at every step of a request, each has one outcome and one run", async () => {
  const [pair, brief, tiers] = await Promise.all(["pair", "brief", "tiers"].map((name) => addHttpAgent(stack, name)));
  const command = (id: string, mark = "ran") => `rm -rf ${id} && echo ${mark} >> ${id}.txt`;
  const lost = () => "The connection was lost.";
  for (const id of STEPS.filter((step) => step !== "unopened")) await pair.hold(id, command(id));
  for (const id of ["voted-once", "stored", "counting"]) await ana.approve(id);
  await brief.propose("timer", "rm -rf x");
  await tiers.propose("tier", "rm -rf x");
  await brief.propose("orphan", "rm -rf y");
  await withTemporal(stack, ({ workflow }) =>
    expect.poll(() => workflow.getHandle("approval/brief/orphan").terminate(), PATIENTLY).toBeDefined(),
  );

  // From here on Temporal answers nothing, so whatever is sent to it is under way when everything dies.
  void ben.approve("counting").catch(lost);
  await sleep(15);
  process.kill(stack.serverPid("temporal"), "SIGSTOP");
  await pair.hold("unopened", command("unopened"));
  void ben.approve("stored").catch(lost);
  void ben.vote("reject-stored", "reject").catch(lost);
  void ben
    .vote("edit-stored", "modify", { action: { kind: "shell", command: command("edit-stored", "edited") } })
    .catch(lost);
  await withBallots(async (ballots) => {
    const voters = async (id: string) => JSON.stringify((await ballots.get(recordKey({ agent: "pair", id }))) ?? []);
    for (const id of ["stored", "reject-stored", "edit-stored", "counting"]) {
      await expect.poll(() => voters(id), PATIENTLY).toContain("ben");
    }
  });
  await stack.kill();
  await stack.up();

  await expect.poll(() => ana.read("edit-stored"), PATIENTLY).toMatchObject({ state: "pending", editedBy: "ben" });
  await Promise.all([
    ben.approve("voted-once"),
    ...["opened", "unopened", "edit-stored"].map(async (id) => {
      const { digest } = await ana.read(id);
      for (const person of [ana, ben]) await person.approve(id, { digest });
    }),
  ]);
  for (const id of ["opened", "voted-once", "stored", "unopened", "edit-stored"]) {
    expect((await pair.settled(id)).state, id).toBe("succeeded");
    expect(stack.read(`${id}.txt`)).toBe(id === "edit-stored" ? "edited\n" : "ran\n");
  }
  // This vote may have been counted before Temporal froze, and its run then cut short.
  expect(["succeeded", "unknown"]).toContain((await pair.settled("counting")).state);
  expect((await pair.settled("reject-stored")).state).toBe("rejected");
  for (const id of ["timer", "orphan"]) expect((await brief.settled(id)).state, id).toBe("expired");
  await recorded(stack, "tier", "escalated", 1);
  for (const id of STEPS) {
    await recorded(stack, id, "ended", 1);
    await recorded(stack, id, "approved", id === "reject-stored" ? 0 : 1);
    await recorded(stack, id, "finished", (await pair.status(id)).state === "succeeded" ? 1 : 0);
  }
  expect((await stack.cli("audit", "verify")).code).toBe(0);
  // Messages that the killed NATS server forgot to remove do not stay in the queue.
  const backlog = async () => (await stack.http(stack.token("operator"), "GET", "/v1/audit/chain")).body.backlog;
  await expect.poll(backlog, PATIENTLY).toBe(0);
});
