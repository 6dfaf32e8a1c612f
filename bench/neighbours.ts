// What one agent's costly proposals do to another's latency. Usage: npm run bench:neighbours [-- SECONDS]
import { mkdtempSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { Agent, request } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import type { ErrorReply, Status } from "#protocol";
import { ms, percentile, printRow, times } from "./speed/report.ts";
import { startHoldpoint } from "./speed/systems.ts";

const PHASE_MS = 1000 * Number(process.argv[2] ?? 4);
const IN_FLIGHT = 30;
/** After this long, an agent no longer counts as active. */
const FORGOTTEN_MS = 2000;
const BUSY_PAUSE_MS = 250;
/** The other agent's pause between proposals is random up to this, so that it does not fall in step with the turns. */
const LONGEST_PAUSE_MS = 40;

type Propose = (body: Buffer) => Promise<Partial<Status & ErrorReply>>;

const bodyOf = (action: object): Buffer => Buffer.from(JSON.stringify({ action }));
const source = readFileSync("bench/speed/over-nats.ts", "utf8");
const LIGHT = bodyOf({ kind: "shell", command: "git status" });
const HEAVY = {
  "writes of 480 KB": bodyOf({ kind: "file", op: "write", path: "a.ts", content: "".padEnd(480_000, source) }),
  "slow commands of 65 bytes": bodyOf({ kind: "shell", command: `echo ${"{a,b}".repeat(12)}` }),
  "ordinary commands": LIGHT,
};

const scratch = realpathSync(mkdtempSync(join(tmpdir(), "holdpoint-bench-")));
const holdpoint = await startHoldpoint(scratch);
const closers: (() => unknown)[] = [];

const TRANSPORTS: Record<string, (agent: string) => Promise<Propose>> = {
  async NATS(agent): Promise<Propose> {
    const connection = await holdpoint.connect(agent);
    closers.push(() => connection.close());
    return async (body) =>
      (await connection.request(`holdpoint.agent.${agent}.propose`, body, { timeout: 60_000 })).json();
  },
  async HTTP(name): Promise<Propose> {
    const headers = { authorization: `Bearer ${await holdpoint.tokenFor(name)}`, "content-type": "application/json" };
    const agent = new Agent({ keepAlive: true });
    closers.push(() => agent.destroy());
    return (body) =>
      new Promise((resolve, reject) => {
        const sent = request(`${holdpoint.httpUrl}/v1/proposals`, { method: "POST", headers, agent });
        sent.on("response", (response) => resolve(json(response) as ReturnType<Propose>));
        sent.on("error", reject).end(body);
      });
  },
};

async function waits(propose: Propose, forMs: number): Promise<number[]> {
  const found: number[] = [];
  for (const end = performance.now() + forMs; performance.now() < end; await sleep(Math.random() * LONGEST_PAUSE_MS)) {
    const start = performance.now();
    const reply = await propose(LIGHT);
    if (!reply.verdict) throw new Error(`No decision: ${JSON.stringify(reply)}`);
    found.push(performance.now() - start);
  }
  return found;
}

/** Keeps proposals in flight while `work` runs. Only answers that come in that time count. */
async function flooding<Found>(
  propose: Propose,
  body: Buffer,
  work: () => Promise<Found>,
): Promise<{ found: Found; rate: string; busy: number }> {
  let [isOn, decided, busy] = [true, 0, 0];
  const senders = Array.from({ length: IN_FLIGHT }, async () => {
    while (isOn) {
      const reply = await propose(body);
      if (reply.verdict) decided++;
      else if (reply.error?.code === "busy") await sleep(BUSY_PAUSE_MS, busy++);
      else throw new Error(`No decision: ${JSON.stringify(reply)}`);
    }
  });
  await sleep(PHASE_MS / 4);
  const [start, before] = [performance.now(), decided];
  const found = await work();
  const rate = ((1000 * (decided - before)) / (performance.now() - start)).toFixed(1);
  isOn = false;
  await Promise.all(senders);
  return { found, rate, busy };
}

try {
  for (const [transport, enrol] of Object.entries(TRANSPORTS)) {
    const quiet = await enrol(`quiet-${transport.toLowerCase()}`);
    for (let warming = 0; warming < 300; warming++) await quiet(LIGHT);
    for (const [index, [load, body]] of Object.entries(HEAVY).entries()) {
      const heavy = await enrol(`heavy-${transport.toLowerCase()}-${index}`);
      await holdpoint.audited();
      const calm = percentile(await waits(quiet, PHASE_MS / 3), 0.5);
      await sleep(FORGOTTEN_MS);
      const alone = await flooding(heavy, body, () => sleep(PHASE_MS / 2));
      const { found, rate, busy } = await flooding(heavy, body, () => waits(quiet, PHASE_MS));
      const median = percentile(found, 0.5);
      printRow({
        work: `${IN_FLIGHT} ${load} in flight, over ${transport}`,
        figure: `p50 ${ms(median)} and p95 ${ms(percentile(found, 0.95))} of ${found.length} for another agent`,
        baseline: `p50 ${ms(calm)} without them`,
        outcome: `${times(median / calm)} (target: under 5×). They got ${rate} decisions a second and ${busy} busy; alone, ${alone.rate} and ${alone.busy}`,
        isMet: median / calm < 5,
      });
    }
  }
} finally {
  await Promise.all(closers.map((close) => close()));
  await holdpoint.stop();
  rmSync(scratch, { recursive: true, force: true });
}
