// npm run bench:audit -- [drain] [steady] [fill=N] [queries] [verify] [folder=DIR]
// With no step it runs them all, at 1 and 10 million events, and it fails if one misses its target.
// A folder keeps the record between runs.
import { readFileSync } from "node:fs";
import { chainBucket, Keyring, scanBucket, secretsFor } from "#bus";
import type { AuditReply, Verification } from "#protocol";
import type { AnomalyKind } from "#rules";
import { freePort } from "../packages/cli/src/local/ports.ts";
import { loadRootSecrets } from "../packages/cli/src/local/root-secrets.ts";
import { DETECTORS } from "../services/audit/src/anomalies/detectors.ts";
import { FIRST_SCAN, scanOnce } from "../services/audit/src/anomalies/scan.ts";
import { Database } from "../services/audit/src/clickhouse/database.ts";
import { migrate } from "../services/audit/src/clickhouse/migrations.ts";
import { fill, START, untilTidy } from "./audit/fill.ts";
import { drain, steady } from "./audit/intake.ts";
import { end, Rig } from "./audit/rig.ts";
import { report } from "./audit/target.ts";

const ALL_STEPS = ["drain", "steady", "fill=1000000", "verify", "fill=10000000", "verify", "queries"];

const LONGEST_QUERY_MS = 1000;
/** Runs on one record differ by a few percent. */
const SAME_MEMORY = 1.05;
let firstMemory: number | undefined;

const elapsed = (since: number): number => (performance.now() - since) / 1000;

async function fillTo(rig: Rig, events: number): Promise<void> {
  const database = await Database.open({}, rig.stateDir, "writing");
  await migrate(database);
  const reading = await Database.open({}, rig.stateDir, "reading");
  const { keys } = await secretsFor(await loadRootSecrets(rig.stateDir), "audit");
  const seq = await fill(database, reading, await rig.bus.store(chainBucket), new Keyring(keys), events);
  await (await rig.bus.store(scanBucket)).put("anomalies", { ...FIRST_SCAN, seq });
  const before = process.cpuUsage();
  await scanOnce(reading, { ...FIRST_SCAN, seq: seq - 250 }, Object.keys(DETECTORS) as AnomalyKind[]);
  const { user, system } = process.cpuUsage(before);
  console.log(`fill: ${seq} events; one pass of the detectors takes ${((user + system) / 1e6).toFixed(1)} s of CPU`);
  await untilTidy(reading, rig.stateDir);
  await Promise.all([reading.close(), database.close()]);
}

async function verify(rig: Rig): Promise<void> {
  const service = await rig.serve("audit");
  const samples: number[] = [];
  const sampler = setInterval(() => {
    samples.push(Number(/RssAnon:\s+(\d+)/.exec(readFileSync(`/proc/${service.pid}/status`, "utf8"))?.[1]) / 1024);
  }, 200);
  const started = performance.now();
  const { ok, events } = await rig.ask<Verification>("verify");
  clearInterval(sampler);
  const [median = 0, peak = 0] = [0.5, 1].map(
    (at) => samples.sort((a, b) => a - b)[Math.ceil(at * samples.length) - 1],
  );
  firstMemory ??= median;
  report(
    `verify: ok ${ok}, ${events} events, ${elapsed(started).toFixed()} s, memory ${median.toFixed()} MiB, peak ${peak.toFixed()} MiB`,
    ok && median <= firstMemory * SAME_MEMORY,
  );
  await end(service, "SIGTERM");
}

/** Through the gateway, over the whole record. The first of five runs is reported apart, as caches are cold. */
async function queries(rig: Rig): Promise<void> {
  const port = String(await freePort());
  const services = await Promise.all([rig.serve("audit"), rig.serve("gateway", { HOLDPOINT_PORT: port })]);
  const headers = { authorization: `Bearer ${(await loadRootSecrets(rig.stateDir)).tokens.operator}` };
  const get = async (path: string): Promise<unknown> => {
    const response = await fetch(`http://127.0.0.1:${port}/v1/audit/${path}`, { headers });
    if (!response.ok) throw new Error(`${path}: ${await response.text()}`);
    return response.json();
  };
  const [old] = ((await get("activity?before=500000&limit=1")) as AuditReply<"activity">).proposals;
  const paths = `activity activity?before=5000000 activity?agent=agent-7&verdict=block activity?target=no-such-target
    activity?effect=filesystem.delete&target=*/data/17 activity?until=${new Date(START + 86_400_000).toJSON()}
    activity?place=no-such-place activity?session=${old?.session} sessions
    proposals/${old?.proposal_id} sessions/${old?.session}?limit=500 verdicts waits busiest alerts chain`;
  for (const path of paths.split(/\s+/)) {
    const times: number[] = [];
    for (let run = 0; run < 5; run++) {
      const started = performance.now();
      await get(path);
      times.push(Math.round(elapsed(started) * 1000));
    }
    const median = times.toSorted((a, b) => a - b)[2];
    report(`${path}: first ${times[0]} ms, median ${median} ms`, Math.max(...times) <= LONGEST_QUERY_MS);
  }
  for (const service of services) await end(service, "SIGTERM");
}

const given = process.argv.slice(2);
const folder = given.find((step) => step.startsWith("folder="))?.slice("folder=".length);
const chosen = given.filter((step) => !step.startsWith("folder="));
const rig = await Rig.start(folder);
try {
  for (const step of chosen.length > 0 ? chosen : ALL_STEPS) {
    if (step === "drain") await drain();
    else if (step === "steady") await steady();
    else if (step === "verify") await verify(rig);
    else if (step === "queries") await queries(rig);
    else if (/^fill=\d+$/.test(step)) await fillTo(rig, Number(step.slice("fill=".length)));
    else throw new Error(`There is no step ${step}. Use drain, steady, fill=N, verify or queries.`);
  }
} finally {
  await rig.stop({ keepFolder: folder !== undefined });
}
