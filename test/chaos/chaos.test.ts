import { appendFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, expect, test } from "vitest";
import { PATIENTLY } from "../support/stack.ts";
import { check } from "./checker.ts";
import { injectFaults, seeded } from "./faults.ts";
import { Fleet } from "./fleet.ts";
import { enrol, planJobs } from "./workload.ts";

const SIZES = {
  short: { agents: 20, proposals: 400, leastFaults: 9, minutes: 5 },
  full: { agents: 200, proposals: 10_000, leastFaults: 27, minutes: 25 },
};
const { agents, proposals, leastFaults, minutes } = SIZES[process.env.CHAOS_SIZE ?? "short"];
const seed = Number(process.env.CHAOS_SEED ?? 1);

const fleet = new Fleet();
const jobs = planJobs(agents, proposals, seeded(seed));
afterAll(() => fleet.dispose());

test(`${proposals} proposals from ${agents} agents survive faults (seed ${seed})`, {
  timeout: (minutes + 3) * 60_000,
}, async () => {
  await fleet.start();
  const deadline = AbortSignal.timeout(minutes * 60_000);
  const workers = [];
  for (let index = 0; index < agents; index++) workers.push(await enrol(fleet, `agent${index}`, deadline));

  // Jobs are let out as faults happen, so that every fault meets work however fast the machine is.
  let faultsSoFar = 0;
  let done = 0;
  const faults = injectFaults(fleet.members, seeded(seed + 1), (count) => {
    faultsSoFar = count;
    return count < leastFaults && !deadline.aborted;
  });
  const work = workers.map(async ({ name, carryOut, close }) => {
    for (const job of jobs.filter(({ agent }) => agent === name)) {
      const isDue = () => jobs.indexOf(job) < ((faultsSoFar + 1) / leastFaults) * proposals;
      while (!isDue() && !deadline.aborted) await sleep(100);
      await carryOut(job);
      done++;
    }
    await close();
  });
  const [injected] = await Promise.all([faults, ...work]);

  const endings = {};
  for (const { told } of jobs) endings[told.at(-1)] = (endings[told.at(-1)] ?? 0) + 1;
  console.log(`${done} proposals ended as ${JSON.stringify(endings)} through: ${injected.join(", ")}`);
  // Events whose sender was killed come again after some seconds.
  await expect.poll(() => check(fleet, jobs), { ...PATIENTLY, interval: 2000 }).toEqual([]);
});

test("the checker finds faults that are planted", async () => {
  const executed = jobs.find(({ kind, told }) => kind === "executed" && told.at(-1) === "succeeded");
  const [rejected, own] = ["rejected", "own"].map((wanted) => jobs.find(({ kind }) => kind === wanted));
  for (const { id } of [executed, rejected]) appendFileSync(fleet.stack.path(`ran/${id}`), "x\n");
  fleet.clickhouse.engine.query(
    `ALTER TABLE holdpoint.chain DELETE WHERE proposal_id = '${own.id}' SETTINGS mutations_sync = 1`,
  );
  expect(new Set(await check(fleet, jobs))).toEqual(
    new Set([
      `${executed.id} (executed) ran twice`,
      `${rejected.id} (rejected) ran without leave`,
      `${own.id} (own) is missing from the record`,
      "the chain is broken: removed",
    ]),
  );
});
