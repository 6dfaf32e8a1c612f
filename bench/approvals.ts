// How soon a request is visible, and how soon an approved action is done, with many requests already pending.
// Usage: npm run build && npm run bench:approvals -- [PENDING] [SAMPLES]
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdir, mkdtemp, readFile, realpath, rm, writeFile } from "node:fs/promises";
import { availableParallelism, loadavg, tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Client, Connection } from "@temporalio/client";
import type { RequestSummary, Status } from "#protocol";

const [PENDING = 1000, SAMPLES = 120] = process.argv.slice(2).map(Number);
const INTERVAL_MS = 500;
const FILLERS = 8;
const EARLY_VOTES = 20;

const root = await realpath(await mkdtemp(join(tmpdir(), "holdpoint-bench-")));
const [stateDir, workspace, policy] = [join(root, "state"), join(root, "workspace"), join(root, "policy.yaml")];
await mkdir(workspace);
await writeFile(policy, "approvals: { max_pending: 2000 }\n");
const options = ["up", "--json", "--port", "0", "--workspace", workspace, "--policy", policy];
const server = spawn(process.execPath, ["dist/holdpoint.js", ...options], {
  env: { ...process.env, HOLDPOINT_DIR: stateDir },
  stdio: ["ignore", "pipe", "inherit"],
});
const ended = once(server, "close");
const [ready] = await Promise.race([once(server.stdout, "data"), ended]);
const { httpUrl, temporalAddress } = JSON.parse(String(ready)) as { httpUrl: string; temporalAddress: string };

type Caller = <Reply>(path: string, body?: object) => Promise<Reply>;

async function callerAs(identity: string): Promise<Caller> {
  const token = (await readFile(join(stateDir, "tokens", identity), "utf8")).trim();
  return async <Reply>(path: string, body?: object) => {
    const headers = { authorization: `Bearer ${token}` };
    const response = await fetch(httpUrl + path, {
      method: body ? "POST" : "GET",
      headers,
      body: JSON.stringify(body),
    });
    if (!response.ok) throw new Error(`${path}: ${await response.text()}`);
    return (await response.json()) as Reply;
  };
}
const [agent, approver] = [await callerAs("agent"), await callerAs("approver")];

function propose(id: string, execute: boolean): Promise<Status> {
  return agent("/v1/proposals", { id, execute, action: { kind: "shell", command: `rm -rf ${id}` } });
}

async function fill(): Promise<void> {
  let next = 0;
  const filler = async (): Promise<void> => {
    while (next < PENDING) {
      const { state, next: why } = await propose(`waiting-${next++}`, false);
      if (state !== "pending") throw new Error(`A request is ${state}: ${why}`);
    }
  };
  await Promise.all(Array.from({ length: FILLERS }, filler));
}

/** Returns once each of the requests has a workflow that waits on its timer. */
async function untilAbsorbed(): Promise<void> {
  const connection = await Connection.connect({ address: temporalAddress });
  const { workflow } = new Client({ connection });
  for (let index = 0; index < PENDING; index++) {
    const handle = workflow.getHandle(`approval/cli/waiting-${index}`);
    const isAsleep = async (): Promise<boolean | undefined> =>
      (await handle.fetchHistory()).events?.some((event) => event.timerStartedEventAttributes);
    for (let tries = 0; !(await isAsleep().catch(() => false)); tries++) {
      if (tries > 600) throw new Error(`${handle.workflowId} never set its timer.`);
      await sleep(200);
    }
  }
  await connection.close();
}

async function sample(name: string, index: number): Promise<{ visible: number; done: number }> {
  const id = `${name}-${index}`;
  await mkdir(join(workspace, id));
  await writeFile(join(workspace, id, "data.db"), "rows");
  await sleep(index * INTERVAL_MS);
  const proposedAt = Date.now();
  await propose(id, true);
  while ((await agent<Status>(`/v1/proposals/${id}`)).state !== "pending") {
    if (Date.now() - proposedAt > 60_000) throw new Error(`${id} was never put to a person.`);
    await sleep(25);
  }
  while (!(await approver<RequestSummary[]>("/v1/requests")).some((request) => request.id === id)) await sleep(25);
  const votedAt = Date.now();
  await approver(`/v1/requests/${id}/votes?agent=cli`, { choice: "approve" });
  const { state, next } = await agent<Status>(`/v1/proposals/${id}?wait=true`);
  if (state !== "succeeded") throw new Error(`${id} is ${state}: ${next}`);
  return { visible: votedAt - proposedAt, done: Date.now() - votedAt };
}

function percentiles(times: number[]): Record<string, number | undefined> {
  const sorted = times.toSorted((a, b) => a - b);
  const at = (share: number): number | undefined => sorted[Math.ceil(share * sorted.length) - 1];
  return { "p50 ms": at(0.5), "p95 ms": at(0.95), "max ms": at(1) };
}

try {
  await fill();
  const filledAt = Date.now();
  const early = await Promise.all(Array.from({ length: EARLY_VOTES }, (_, index) => sample("early", index)));
  await untilAbsorbed();
  console.log(`Temporal took ${Math.round((Date.now() - filledAt) / 1000)} s to absorb the burst.`);
  const samples = await Promise.all(Array.from({ length: SAMPLES }, (_, index) => sample("sample", index)));
  console.log(
    `${PENDING} pending, ${SAMPLES} samples, ${availableParallelism()} cores, load ${loadavg()[0]?.toFixed(1)}`,
  );
  console.table({
    "proposal to listed request": percentiles(samples.map(({ visible }) => visible)),
    "vote to end of execution": percentiles(samples.map(({ done }) => done)),
    "the same, just after the burst": percentiles(early.map(({ done }) => done)),
  });
} finally {
  server.kill();
  await ended;
  await rm(root, { recursive: true, force: true });
}
