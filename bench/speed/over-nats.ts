import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { NatsConnection } from "@nats-io/transport-node";
import type { Status } from "#protocol";
import { type Case, rule } from "../accuracy-score.ts";
import { ms, percentile, printRow, times } from "./report.ts";
import { type Holdpoint, memoryOf, type System, startHoldpoint, startRelay, whileFrozen } from "./systems.ts";

const ONE_AT_A_TIME = { rounds: 10, proposals: 300 };
const SMALL = { agents: 20, proposals: 5000 };
const LARGE = { agents: 200, proposals: 50_000 };
const MIXED = { agents: 200, proposals: 10_000 };
const TURN_PROPOSALS = 2500;
const IDLE_MS = 5000;

interface Agent {
  subject: string;
  connection: NatsConnection;
}

/** Drives one system with the same proposals as the other. */
class Load {
  readonly #system: System & Partial<Holdpoint>;
  readonly #agents: Agent[] = [];
  #proposals: object[] = [];
  #sent = 0;
  asked = 0;

  constructor(system: System) {
    this.#system = system;
  }

  use(cases: Case[]): void {
    this.asked = 0;
    this.#proposals = cases.map(({ action, context }) => ({ action, context }));
  }

  async enrol(count: number): Promise<Agent[]> {
    while (this.#agents.length < count) {
      const name = `agent${this.#agents.length}`;
      this.#agents.push({ subject: `holdpoint.agent.${name}.propose`, connection: await this.#system.connect(name) });
    }
    return this.#agents.slice(0, count);
  }

  async #propose({ subject, connection }: Agent): Promise<void> {
    const proposal = { id: randomUUID(), ...this.#proposals[this.#sent++ % this.#proposals.length] };
    const reply = await connection.request(subject, JSON.stringify(proposal), { timeout: 30_000 });
    const { verdict } = reply.json<Status>();
    if (!verdict) throw new Error(`No decision: ${reply.string()}`);
    if (verdict === "ask") this.asked++;
  }

  /** Each wait, in ms. */
  async oneAtATime(): Promise<number[]> {
    const waits: number[] = [];
    for (const agent of await this.enrol(1)) {
      while (waits.length < ONE_AT_A_TIME.proposals) {
        const start = performance.now();
        await this.#propose(agent);
        waits.push(performance.now() - start);
      }
    }
    await this.#system.audited?.();
    return waits;
  }

  /** How long the decisions take, in ms. With `isLast`, that lasts until the audit trail has caught up. */
  async together({ agents, proposals }: typeof SMALL, isLast = true): Promise<number> {
    const enrolled = await this.enrol(agents);
    const [start, last] = [performance.now(), this.#sent + proposals];
    await Promise.all(
      enrolled.map(async (agent) => {
        while (this.#sent < last) await this.#propose(agent);
      }),
    );
    if (isLast) await this.#system.audited?.();
    return performance.now() - start;
  }

  async stop(): Promise<void> {
    await Promise.all(this.#agents.map(({ connection }) => connection.close()));
    await this.#system.stop();
  }
}

const rateOf = ({ proposals }: typeof SMALL, elapsedMs: number): number => proposals / (elapsedMs / 1000);
const perSecond = (rate: number): string => `${Math.round(rate).toLocaleString("en")} a second`;
const sum = (values: number[]): number => Math.round(values.reduce((total, value) => total + value, 0));

/** The two take turns, so that a change in the machine's speed meets both. */
async function medianWaits(...loads: Load[]): Promise<number[]> {
  const waits = loads.map((): number[] => []);
  for (let round = 0; round < ONE_AT_A_TIME.rounds; round++) {
    for (const [index, load] of loads.entries()) waits[index]?.push(...(await load.oneAtATime()));
  }
  return waits.map((each) => percentile(each, 0.5));
}

/** Each side's decisions a second, which they make in turns for the same reason. */
async function rates(size: typeof SMALL, load: Load, pid: number, relay: Load): Promise<[own: number, bare: number]> {
  const turn = { ...size, proposals: TURN_PROPOSALS };
  let [ownMs, bareMs] = [0, 0];
  for (let left = size.proposals; left > 0; left -= TURN_PROPOSALS) {
    bareMs += await whileFrozen(pid, () => relay.together(turn));
    ownMs += await load.together(turn, left === TURN_PROPOSALS);
  }
  return [rateOf(size, ownMs), rateOf(size, bareMs)];
}

function printRates(work: string, [own, bare]: [number, number]): void {
  printRow({
    work,
    figure: perSecond(own),
    baseline: `the relay's ${perSecond(bare)}`,
    outcome: `${times(own / bare)} (target: half at least)`,
    isMet: own / bare >= 1 / 2,
  });
}

export async function benchOverNats(cases: Case[], scratch: string): Promise<void> {
  const holdpoint = await startHoldpoint(scratch);
  const load = new Load(holdpoint);
  await sleep(IDLE_MS);
  const idle = sum(await memoryOf(holdpoint.pid));
  printRow({
    work: "Memory of an idle `up`",
    figure: `${idle} MiB`,
    baseline: "1 GB",
    outcome: "Servers included",
    isMet: idle < 953,
  });

  // Each has made 10,000 decisions when the large run starts.
  const relay = new Load(await startRelay(join(scratch, "relay")));
  const allowed = cases.filter((given) => rule(given).verdict === "allow");
  for (const side of [load, relay]) side.use(allowed);
  await relay.together({ ...SMALL, proposals: 2 * SMALL.proposals });
  await load.together(SMALL);
  const small = { rate: rateOf(SMALL, await load.together(SMALL)), memory: await memoryOf(holdpoint.pid) };
  await Promise.all([load.enrol(LARGE.agents), relay.enrol(LARGE.agents)]);
  const allAllowed = await rates(LARGE, load, holdpoint.pid, relay);
  const large = { rate: allAllowed[0], memory: await memoryOf(holdpoint.pid) };
  const [wait = Number.NaN, bareWait = Number.NaN] = await medianWaits(load, relay);
  for (const side of [load, relay]) side.use(cases);
  const mixed = await rates(MIXED, load, holdpoint.pid, relay);
  await Promise.all([load.stop(), relay.stop()]);

  printRow({
    work: "Proposal to decision, one at a time",
    figure: `p50 ${ms(wait)}`,
    baseline: `the relay's ${ms(bareWait)}`,
    outcome: `${times(wait / bareWait)} (target: 2× at most)`,
    isMet: wait / bareWait <= 2,
  });
  printRates(`${LARGE.agents} agents, audit on`, allAllowed);
  printRates(`The real mix, in which ${((100 * load.asked) / MIXED.proposals).toFixed(1)}% ask`, mixed);
  const describe = ({ rate, memory: [own = 0, ...servers] }: typeof small): string =>
    `${ms(1000 / rate)} each, ${Math.round(own)} MiB in the services and ${sum(servers)} MiB in their servers`;
  printRow({
    work: "Ten times the proposals, agents and history",
    figure: describe(large),
    baseline: describe(small),
    outcome: `${times(small.rate / large.rate)} the cost, ${times(sum(large.memory) / sum(small.memory))} the memory (target: 1.25× at most)`,
    isMet: small.rate / large.rate <= 1.25 && sum(large.memory) / sum(small.memory) <= 1.25,
  });
}
