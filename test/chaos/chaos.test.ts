import { once } from "node:events";
import { appendFileSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { pino } from "pino";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { type Bus, ballotsBucket, launchService, messageTo, outgoingWebhookQueue } from "#bus";
import { streamOf } from "../../packages/bus/src/channel.ts";
import { shell } from "../support/raw-agent.ts";
import { PATIENTLY } from "../support/stack.ts";
import { check } from "./checker.ts";
import { gatherEvidence, sandboxFolders } from "./evidence.ts";
import { ON_LOOPBACK, planFaults, strike, WHEN_SPREAD } from "./faults.ts";
import { Fleet } from "./fleet.ts";
import { seeded } from "./random.ts";
import { connectAgent, enrol, KINDS, planJobs, SECRET } from "./workload.ts";

const wanted = Number(process.env.CHAOS_PROPOSALS ?? 10_000);
const SIZES = {
  short: { agents: 20, proposals: 200, slow: 40, rounds: 1, atOnce: 5, minutes: 6 },
  full: { agents: 200, proposals: wanted, slow: 600 + wanted / 100, rounds: 6, atOnce: 4, minutes: 30 + wanted / 5000 },
};
const size = process.env.CHAOS_SIZE ?? "short";
const spread = size === "full";
const { agents, proposals, rounds, atOnce, minutes } = SIZES[size];
/** In its one round, the short form of this plan kills a policy replica and an executor, which hold the most. */
const seed = Number(process.env.CHAOS_SEED ?? 49);
const MEBIBYTE = 2 ** 20;

const random = seeded(seed);
const waves = planFaults(spread ? WHEN_SPREAD : ON_LOOPBACK, rounds, atOnce, random);
const jobs = planJobs(SIZES[size], random, spread);
const fleet = new Fleet({ spread });
const began = Date.now();
const note = (text: string) => console.log(`${Math.round((Date.now() - began) / 1000)} s: ${text}`);
const violations = async (told = jobs) => check(told, waves.flat(), await gatherEvidence(fleet));

beforeAll(() => fleet.start(), 240_000);
afterAll(() => fleet.dispose());

/** Runs `work` on a service's own connection. */
async function asService(name: string, natsUrls: string[], work: (bus: Bus) => Promise<void>) {
  const stop = await launchService({
    name,
    secrets: JSON.parse(readFileSync(fleet.path("shares", name, `${name}.json`), "utf8")),
    env: { HOLDPOINT_NATS_URL: natsUrls.join() },
    stateDir: "",
    log: pino({ level: "silent" }),
    start: ({ bus }) => work(bus),
  });
  await stop();
}

test("in a cluster, one of many writes that race for a revision wins", () =>
  asService("gateway", fleet.natsUrls, async (bus) => {
    const store = await bus.store(ballotsBucket);
    for (let round = 0, revision = 0; round < 5; round++) {
      const outcomes = await Promise.all(Array.from({ length: 20 }, () => store.swap("race", [], revision)));
      expect(outcomes.filter(Boolean)).toHaveLength(1);
      expect(await store.swap("race", [], revision)).toBeUndefined();
      revision = outcomes.find(Boolean);
    }
  }));

test("a repeated message does not count as stored while only the leader has it", async () => {
  const leader = await fleet.leaderOf(streamOf(outgoingWebhookQueue));
  const followers = fleet.of("nats").filter((_, index) => index !== leader);
  const message = messageTo(outgoingWebhookQueue, JSON.stringify({ type: "test", data: { id: "repeated" } }));
  await asService("chat", [fleet.natsUrls[leader]], async (bus) => {
    const thaw = new AbortController();
    const frozen = Promise.all(followers.map((member) => member.pauseUntil(once(thaw.signal, "abort"))));
    await expect.poll(() => followers.every((member) => member.isFrozen()), PATIENTLY).toBe(true);
    const first = bus.send(message).catch(String);
    const repeat = await bus.send(message).then(() => "stored", String);
    thaw.abort();
    await Promise.all([frozen, first]);
    expect(repeat).not.toBe("stored");
    await vi.waitFor(() => Promise.all([bus.send(message), bus.send(message)]), PATIENTLY);
  });
  await expect.poll(() => fleet.pager.notices.map(({ data }) => data.id), PATIENTLY).toContain("repeated");
  await fleet.natsIsWhole();
});

/** Each wave lets out its share of the jobs, and strikes when some are answered. So it meets work on any machine. */
async function work(crew: Awaited<ReturnType<typeof enrol>>[], deadline: AbortSignal) {
  const share = proposals / waves.length;
  let released = 0;
  const until = async (condition: () => boolean) => {
    while (!condition() && !deadline.aborted) await sleep(100);
  };
  const harm = async () => {
    for (const wave of waves) {
      const moment = released + share * (0.2 + random() * 0.4);
      released += share;
      await until(() => jobs.filter(({ told }) => told.length > 0).length >= moment);
      note(wave.map(({ harm, kind }) => `${harm} ${kind}`).join(", "));
      await strike(fleet, wave);
    }
  };
  const propose = async ({ carryOut }, first: number) => {
    for (let index = first; index < proposals; index += agents) {
      await until(() => index < released);
      await carryOut(jobs[index]);
    }
  };
  await Promise.all([harm(), ...crew.map(propose)]);
}

test(`${proposals} proposals from ${agents} agents survive ${waves.flat().length} faults (seed ${seed})`, {
  timeout: (minutes + 3) * 60_000,
}, async () => {
  const deadline = AbortSignal.timeout(minutes * 60_000);
  const crew = [];
  try {
    while (crew.length < agents) {
      crew.push(...(await Promise.all(Array.from({ length: 10 }, (_, n) => enrol(fleet, crew.length + n, deadline)))));
    }
    note(`${fleet.members.length} processes serve ${agents} agents`);
    await work(crew, deadline);
    const recall = async ({ name, askAgain }) => {
      for (const job of jobs) if (job.agent === name && job.kind !== "own") await askAgain(job);
    };
    await Promise.all(crew.map(recall));
  } finally {
    await Promise.all(crew.map(({ close }) => close()));
    writeFileSync(join(fleet.logs, "run.json"), JSON.stringify({ waves, jobs }));
  }

  const endings = {};
  for (const { told } of jobs) endings[told.at(-1)?.state] = (endings[told.at(-1)?.state] ?? 0) + 1;
  note(`ended as ${JSON.stringify(endings)}`);
  const otherwise = jobs.filter(({ kind, told }) => told.at(-1)?.state !== KINDS[kind].ending);
  note(`${otherwise.length} ended otherwise than without faults`);
  // Events whose sender was killed come again after some seconds.
  const settled = Date.now() + PATIENTLY.timeout;
  for (; ; await sleep(2000)) {
    const evidence = await gatherEvidence(fleet);
    const broken = check(jobs, waves.flat(), evidence);
    writeFileSync(
      join(fleet.logs, "broken.json"),
      JSON.stringify(broken.map((what) => [what, evidence.tracesOf(what.split(" ")[0])])),
    );
    if (broken.length > 0 && Date.now() < settled) continue;
    note(`${evidence.chain.events} events; ${broken.length} invariants broken`);
    return expect(broken).toEqual([]);
  }
});

test.runIf(spread)("a run that is claimed while both policy replicas are frozen waits for them", async () => {
  const agent = await connectAgent(fleet, "patient");
  const ask = async (verb: string, request: object) =>
    (await agent.request(`holdpoint.agent.patient.${verb}`, JSON.stringify(request), PATIENTLY)).json();
  const freeze = (kind: string, over: Promise<unknown>) =>
    Promise.all(fleet.of(kind).map((member) => member.pauseUntil(over)));
  const proposed = ask("propose", { id: "waits", execute: true, action: shell("ls") });
  // An executor must look at the workspace first, so the decision waits until that is done and they can be frozen.
  await freeze("policy", sleep(3000));
  await Promise.all([freeze("executor", proposed), proposed.then(() => freeze("policy", sleep(12_000)))]);
  expect((await proposed).state).toBe("allowed");
  expect((await ask("status", { id: "waits", wait: 30 })).state).toBe("succeeded");
  await agent.close();
});

test.runIf(spread)("a remote undo that is ordered while both policy replicas are frozen waits for them", async () => {
  const job = jobs.findLast(({ kind, told }) => kind === "previewed" && told.at(-1).state === "succeeded");
  const frozen = Promise.all(fleet.of("policy").map((member) => member.pauseUntil(sleep(12_000))));
  const report = await fleet.http("operator", "POST", `/v1/proposals/${job.id}/undo?agent=${job.agent}`, {}, 100_000);
  await frozen;
  expect(report).toMatchObject({ undone: [{ id: job.id }] });
  expect(await fleet.remotes.query(`SELECT n FROM counters WHERE id = '${job.id}'`)).toEqual([{ n: 0 }]);
  job.undo = { text: "undone", at: Date.now() };
});

test.runIf(spread)("with both policy replicas frozen, a flood is told to retry and is held nowhere", async () => {
  const [flooder, quiet] = [await connectAgent(fleet, "flooder"), await connectAgent(fleet, "quiet")];
  const residentBytes = () =>
    [...fleet.of("classifier"), ...fleet.of("nats")].map(
      ({ process }) => /VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${process.child.pid}/status`, "utf8"))[1] * 1024,
    );
  const before = residentBytes();
  const proposal = JSON.stringify({ action: shell("ls") }).padEnd(MEBIBYTE / 16);
  const [sent, atOnce] = [8192, 128];
  let busy = 0;
  flooder.subscribe("_INBOX.flooder.flood", {
    callback: (_error, reply) => {
      if (reply.json().error?.code === "busy") busy++;
    },
  });
  let meanwhile: Promise<{ json(): object }>;
  const flood = async () => {
    for (let count = 1; count <= sent; count++) {
      flooder.publish("holdpoint.agent.flooder.propose", proposal, { reply: "_INBOX.flooder.flood" });
      // All but the agent's share of the queue are answered, although nothing is decided.
      if (count % atOnce === 0)
        await expect.poll(() => busy, { ...PATIENTLY, interval: 5 }).toBeGreaterThan(count - 400);
    }
    const request = JSON.stringify({ action: shell("ls") });
    meanwhile = quiet.request("holdpoint.agent.quiet.propose", request, PATIENTLY);
    return residentBytes().map((bytes, index) => Math.round((bytes - before[index]) / MEBIBYTE));
  };
  const flooding = flood();
  await Promise.all(fleet.of("policy").map((member) => member.pauseUntil(flooding)));
  note(
    `512 MiB of proposals: ${busy} of ${sent} were told to retry; classifiers and NATS grew by ${await flooding} MiB`,
  );
  expect(Math.max(...(await flooding))).toBeLessThan(200);
  expect((await meanwhile).json()).toMatchObject({ verdict: "allow" });
  await Promise.all([flooder.close(), quiet.close()]);
});

describe("the checker finds what is planted", { timeout: 600_000 }, () => {
  const jobOf = (named: string, among = jobs) =>
    among.find(
      ({ kind, told, undo }) =>
        kind === named && told.at(-1).state === KINDS[kind].ending && (!undo || undo.text === "undone"),
    );
  const found = (list: string[], expected: Record<string, string[]>) =>
    expect(list.sort()).toEqual(
      Object.entries(expected)
        .flatMap(([kind, whats]) => whats.map((what) => (kind === "fleet" ? what : `${jobOf(kind).id} ${what}`)))
        .sort(),
    );
  const tell = (job, change: object) => job.told.push({ ...job.told.at(-1), ...change });

  test("in what agents were told", async () => {
    const told = structuredClone(jobs);
    const [own, executed, blocked, approved, ownApproved, rejected, undone] = Object.keys(KINDS).map((kind) =>
      jobOf(kind, told),
    );
    Object.assign(undone, { undo: { text: "refused" }, sentAt: Number.POSITIVE_INFINITY });
    own.told = [{ ...own.told[0], state: "allowed" }];
    tell(executed, { state: "unknown" });
    executed.sentAt = Number.POSITIVE_INFINITY;
    blocked.told.unshift({ ...blocked.told[0], state: "allowed", verdict: "allow" });
    tell(approved, { state: "failed" });
    approved.sentAt = Number.POSITIVE_INFINITY;
    ownApproved.votedAt = Number.POSITIVE_INFINITY;
    tell(rejected, { agent: "another" });
    rejected.errors.push("not found");
    const misended = ["ended wrongly", "ended otherwise in the record"];
    found(await violations(told), {
      own: misended,
      executed: [...misended, "ended twice", "is unknown, and nobody was told"],
      blocked: ["was let through", "got another verdict than is recorded"],
      approved: [...misended, "ended twice", "was said to have failed, and was applied"],
      ownApproved: ["was let through"],
      rejected: ["got another's answer", "was refused"],
      undone: ["could not be undone"],
    });
  });

  test.runIf(spread)("in remote systems", async () => {
    const evidence = await gatherEvidence(fleet);
    // So that no fault excuses it.
    const unharmed = jobOf("previewed");
    const told = jobs.map((job) => (job === unharmed ? { ...job, sentAt: Number.POSITIVE_INFINITY } : job));
    const [previewed, previewUndone, sent, unsent] = ["previewed", "previewUndone", "sent", "unsent"].map((kind) =>
      evidence.tracesOf(jobOf(kind).id),
    );
    previewed.events.splice(
      previewed.events.findIndex(({ type }) => type === "rehearsed"),
      1,
    );
    previewUndone.applies = 1;
    unsent.posts = [...sent.posts, ...sent.posts.splice(0)];
    found(check(told, waves.flat(), evidence), {
      previewed: ["was put to people without its preview"],
      previewUndone: ["was said to be undone, and stands"],
      sent: ["was said to be sent, and was not"],
      unsent: ["was sent twice", "was sent without leave"],
    });
  });

  test("on disk, in ClickHouse and among the processes", async () => {
    const [own, executed, blocked, approved, ownApproved, rejected] = Object.keys(KINDS).map((kind) => jobOf(kind)?.id);
    await fleet.http("operator", "POST", "/v1/stops", { agent: "agent0", kind: "pause" });
    for (const id of [executed, blocked]) appendFileSync(join(sandboxFolders(fleet)[0], id), "x\n");
    for (const id of [executed, rejected]) appendFileSync(fleet.stack.path(`ran/${id}`), "x\n");
    rmSync(fleet.stack.path(`ran/${approved}`));
    const about = (id: string, type: string) => `WHERE proposal_id = '${id}' AND type = '${type}'`;
    const alter = (change: string) => `ALTER TABLE holdpoint.chain ${change} SETTINGS mutations_sync = 1`;
    const copy = (change: string, where: string) =>
      `INSERT INTO holdpoint.chain SELECT * ${change} FROM holdpoint.chain ${where}`;
    for (const statement of [
      alter(`DELETE ${about(own, "reported")}`),
      alter(`DELETE ${about(approved, "voted")}`),
      copy(`REPLACE ('{"changeDigest":"${SECRET}"}' AS data)`, about(executed, "finished")),
      alter(`DELETE ${about(executed, "finished")} AND position(data, '${SECRET}') = 0`),
      copy("", about(blocked, "ended")),
    ]) {
      await fleet.sql(statement);
    }
    for (const notice of fleet.pager.notices) if (notice.data.id === ownApproved) notice.type = SECRET;
    const [chat] = fleet.of("chat");
    appendFileSync(chat.plan.logFile, SECRET);
    await chat.process.stop("SIGKILL");
    const list = await violations();
    found(
      list.map((what) => what.replace(/(broken|died|ordered): .*/, "$1")),
      {
        own: ["is missing from the record"],
        executed: ["ran twice", "was applied twice", "was applied with other changes than were measured"],
        blocked: ["ran without leave", "is recorded twice"],
        approved: ["was said to have run, and did not", "is missing from the record"],
        ownApproved: ["was put to nobody"],
        rejected: ["was applied without leave"],
        fleet: [
          "the chain is broken",
          "a stop was ordered",
          `${chat.plan.name} died`,
          ...["the record", "a notice", "a log"].map((place) => `a secret is in ${place}`),
        ],
      },
    );
  });
});
