import { cpSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { vi } from "vitest";
import { freePort } from "../../packages/cli/src/local/ports.ts";
import { findProgram } from "../../packages/cli/src/programs/obtain.ts";
import { PagerStandIn } from "../support/chat/mobile.ts";
import { SmallDisk } from "../support/small-disk.ts";
import { HOLDPOINT, PATIENTLY, Stack, writeFiles } from "../support/stack.ts";
import { Member, type MemberPlan } from "./member.ts";
import { type Host, LOOPBACK, Network } from "./network.ts";
import { type Remotes, startRemotes } from "./remotes.ts";

export const SERVICES = ["policy", "classifier", "approvals", "executor", "audit", "chat", "gateway"];
const HTTP_ATTEMPTS = 240;
const ORPHAN_LOOKS = 60;
export const DISK_MEBIBYTES = 4096;

/**
 * A three-node NATS cluster, Temporal, ClickHouse behind HTTP, and two replicas of each service. As in a deployment,
 * each service holds only its own share of the secrets. A fleet that is `spread` has hosts and disks of its own, and
 * remote systems to change. Any other is all on loopback.
 */
export class Fleet {
  readonly stack = new Stack({ files: { "ran/.keep": "" } });
  readonly logs = process.env.CHAOS_LOGS ?? this.path("logs");
  readonly pager = new PagerStandIn();
  readonly members: Member[] = [];
  readonly gateways: string[] = [];
  readonly natsUrls: string[] = [];
  readonly natsMonitors: string[] = [];
  temporalAddress: string;
  #clickhouse: Record<string, string>;
  remotes?: Remotes;
  readonly #ports = new Set<number>();
  readonly #network?: Network;
  readonly #hub: Host;
  readonly #disks = new Map<string, SmallDisk>();

  constructor({ spread }: { spread: boolean }) {
    this.#network = spread ? new Network() : undefined;
    this.#hub = this.#network?.hub ?? LOOPBACK;
  }

  #host(name: string) {
    return this.#network?.addHost(name) ?? LOOPBACK;
  }

  #diskAt(folder: string) {
    if (this.#network && !this.#disks.has(folder)) this.#disks.set(folder, new SmallDisk(folder, DISK_MEBIBYTES));
    return this.#disks.get(folder);
  }

  path(...parts: string[]) {
    return join(this.stack.root, ...parts);
  }

  of(kind: string) {
    return this.members.filter(({ plan }) => plan.kind === kind);
  }

  async start() {
    mkdirSync(this.logs, { recursive: true });
    await Promise.all([this.#startTemporal(), this.#startNats(), this.#startClickHouse(), this.pager.listen()]);
    if (this.#network) {
      this.remotes = await startRemotes(this.#hub.address);
      writeFiles(this.stack.workspace, this.remotes.files);
      writeFileSync(this.stack.policyFile, JSON.stringify({ execution: this.remotes.execution }));
    }
    const env = {
      ...this.remotes?.env,
      ...this.#clickhouse,
      ...this.pager.env,
      HOLDPOINT_NATS_URL: this.natsUrls.join(","),
      HOLDPOINT_TEMPORAL_ADDRESS: this.temporalAddress,
      HOLDPOINT_POLICY: this.stack.policyFile,
      HOLDPOINT_WORKSPACE: this.stack.workspace,
    };
    await this.#createStreams(env);
    await Promise.all(SERVICES.flatMap((service) => [0, 1].map((replica) => this.#serve(service, replica, env))));
  }

  /** Now and then a new cluster of NATS 2.10 is healthy, yet finds no place for a stream until its nodes restart. */
  #createStreams(env: object) {
    const attempt = async () => {
      const setup = this.stack.spawn(["setup", "streams"], { env: { ...env, HOLDPOINT_NATS_REPLICAS: "3" } });
      if ((await setup.finished).code === 0) return;
      if (setup.output.stderr.includes("no suitable peers")) {
        for (const node of this.of("nats")) await node.stop("SIGTERM").then(() => node.start());
        await this.natsIsWhole();
      }
      throw new Error(setup.output.stderr);
    };
    return vi.waitFor(attempt, { ...PATIENTLY, timeout: 120_000 });
  }

  /** A port stays taken while its process is down. */
  async #port(): Promise<string> {
    const port = await freePort();
    if (this.#ports.has(port)) return this.#port();
    this.#ports.add(port);
    return String(port);
  }

  #add(plan: Omit<MemberPlan, "logFile" | "host"> & { host?: Host }) {
    const logFile = join(this.logs, `${plan.name}.log`);
    const member = new Member({ cwd: this.stack.root, logFile, host: this.#hub, ...plan });
    this.members.push(member);
    return member.start();
  }

  async #serve(kind: string, replica: number, settings: object) {
    const name = `${kind}${replica}`;
    // The executors of a pool share their state folder.
    const folder = this.path(kind === "executor" ? kind : name);
    const disk = kind === "executor" ? this.#diskAt(folder) : undefined;
    cpSync(this.path("shares", kind), join(folder, "share"), { recursive: true });
    // The pager is plain HTTP, which chat sends to loopback alone.
    const host = kind === "chat" ? this.#hub : this.#host(name);
    const env = {
      ...settings,
      HOLDPOINT_DIR: folder,
      HOLDPOINT_HOST: host.address,
      HOLDPOINT_PORT: await this.#port(),
    };
    if (kind === "gateway") this.gateways.push(`http://${host.address}:${env.HOLDPOINT_PORT}`);
    await this.#add({ kind, name, command: [...HOLDPOINT, "serve", kind], ready: /is ready/, env, host, disk });
  }

  async #startNats() {
    const program = findProgram("nats-server");
    await this.stack.json("setup", "secrets", this.path("shares"));
    const hosts = [0, 1, 2].map((index) => this.#host(`nats${index}`));
    const routes = [];
    for (const { address } of hosts) routes.push(`${address}:${await this.#port()}`);
    for (const [index, route] of routes.entries()) {
      const [name, host, port, monitor] = [`nats${index}`, hosts[index], await this.#port(), await this.#port()];
      const disk = this.#diskAt(this.path(name));
      const config = [
        `server_name: ${name}`,
        `listen: "${host.address}:${port}"`,
        `http: "${host.address}:${monitor}"`,
        `jetstream: { store_dir: "${this.path(name)}" }`,
        `cluster: { name: chaos, listen: "${route}", routes: [${routes.map((each) => `"nats://${each}"`)}] }`,
        "include auth.conf",
      ];
      cpSync(this.path("shares", "nats"), this.path(name), { recursive: true });
      writeFileSync(this.path(name, "server.conf"), config.join("\n"));
      this.natsUrls.push(`nats://${host.address}:${port}`);
      this.natsMonitors.push(`http://${host.address}:${monitor}`);
      const command = [program, "--config", "server.conf"];
      await this.#add({ kind: "nats", name, command, cwd: this.path(name), ready: /Server is ready/, host, disk });
    }
    await this.natsIsWhole();
  }

  /** Resolves once every node has caught up. Harming another before that would take the majority away. */
  natsIsWhole() {
    let orphanSeen = 0;
    const check = async () => {
      for (const [index, monitor] of this.natsMonitors.entries()) {
        const { status, error } = await (await fetch(`${monitor}/healthz`)).json();
        if (status === "ok") continue;
        // After a partition, a node of NATS 2.10 can miss a watch that has ended, until it is restarted as a probe would have it.
        if (/> oc_.* is not current/.test(error) && ++orphanSeen % ORPHAN_LOOKS === 0) {
          const node = this.of("nats")[index];
          await node.stop("SIGTERM").then(() => node.start());
        }
        throw new Error(`NATS at ${monitor} is not healthy: ${error}`);
      }
    };
    return vi.waitFor(check, { timeout: 120_000, interval: 250 });
  }

  /** The index of the NATS node that leads a stream. */
  leaderOf(stream: string) {
    return vi.waitFor(async () => {
      const report = await (await fetch(`${this.natsMonitors[0]}/jsz?accounts=true&streams=true`)).json();
      const streams = report.account_details.flatMap(({ stream_detail = [] }) => stream_detail);
      const { leader } = streams.find(({ name }) => name === stream).cluster;
      if (!leader) throw new Error(`${stream} has no leader`);
      return this.of("nats").findIndex(({ plan }) => plan.name === leader);
    }, PATIENTLY);
  }

  async #startTemporal() {
    const port = await this.#port();
    this.temporalAddress = `${this.#hub.address}:${port}`;
    // Its own parts meet on loopback, whatever it listens on.
    const ip = this.#network ? "0.0.0.0" : LOOPBACK.address;
    const command = [
      ...[findProgram("temporal"), "server", "start-dev", "--headless", "--ip", ip, "--port", port],
      ...["--db-filename", this.path("temporal.db"), "--sqlite-pragma", "journal_mode=WAL", "--log-level", "error"],
    ];
    await this.#add({ kind: "temporal", name: "temporal", command, ready: /Server: / });
  }

  async #startClickHouse() {
    const [folder, port, { address }] = [this.path("clickhouse"), await this.#port(), this.#hub];
    const command = [process.execPath, "--import", "tsx", "test/chaos/clickhouse.ts", folder, port, address];
    await this.#add({
      kind: "clickhouse",
      name: "clickhouse",
      command,
      cwd: ".",
      ready: /\}\n/,
      disk: this.#diskAt(folder),
    });
    const settings = JSON.parse(this.of("clickhouse")[0].process.output.stdout);
    this.#clickhouse = { ...settings, HOLDPOINT_CLICKHOUSE_URL: `http://${address}:${port}` };
  }

  /** Straight to ClickHouse, so that the audit service has no say in it. */
  async sql(statement: string) {
    const { HOLDPOINT_CLICKHOUSE_URL: url, HOLDPOINT_CLICKHOUSE_USER: user } = this.#clickhouse;
    const authorization = `Basic ${btoa(`${user}:${this.#clickhouse.HOLDPOINT_CLICKHOUSE_PASSWORD}`)}`;
    const options = { method: "POST", headers: { authorization }, body: statement };
    const response = await fetch(`${url}/?default_format=JSONEachRow`, options);
    if (!response.ok) throw new Error(await response.text());
    return response.text();
  }

  /** One try, at either gateway. An answer in several lines gives its last. */
  async httpOnce(token: string, method: string, path: string, body: object | undefined, timeoutMs: number) {
    this.gateways.reverse();
    const response = await fetch(`${this.gateways[0]}${path}`, {
      method,
      headers: { authorization: `Bearer ${token}` },
      body: body && JSON.stringify(body),
      signal: AbortSignal.timeout(timeoutMs),
    });
    return { status: response.status, body: JSON.parse((await response.text()).trim().split("\n").at(-1)) };
  }

  /** Tries until a gateway gives an answer that is not "try again". */
  async http(identity: "operator" | "approver", method: string, path: string, body?: object, timeoutMs = 20_000) {
    for (let attempt = 1; ; attempt++, await sleep(250)) {
      const reply = await this.httpOnce(this.stack.token(identity), method, path, body, timeoutMs).catch(String);
      if (reply.status < 429) return reply.body;
      if (attempt === HTTP_ATTEMPTS) throw new Error(`${method} ${path} never succeeded: ${JSON.stringify(reply)}`);
    }
  }

  async dispose() {
    await Promise.all(this.members.map((member) => member.dispose()));
    this.pager.close();
    await this.remotes?.stop();
    for (const disk of this.#disks.values()) disk.unmount();
    await this.stack.dispose();
  }
}
