import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { freePort } from "../../packages/cli/src/local/ports.ts";
import { findProgram } from "../../packages/cli/src/programs/obtain.ts";
import { ClickHouseFront } from "../support/clickhouse-front.ts";
import { type Launched, launch } from "../support/processes.ts";
import { HOLDPOINT, Stack } from "../support/stack.ts";

const SERVICES = ["policy", "classifier", "approvals", "executor", "audit", "chat", "gateway"];
const START_ATTEMPTS = 30;

/** One process of the fleet. Like an orchestrator, it tries again when a start fails. */
export class Member {
  readonly kind: string;
  readonly #start: () => Launched;
  readonly #ready: RegExp;
  process: Launched;

  constructor(kind: string, start: () => Launched, ready: RegExp) {
    this.kind = kind;
    this.#start = start;
    this.#ready = ready;
  }

  async start() {
    for (let attempt = 1; ; attempt++) {
      this.process = this.#start();
      try {
        return await this.process.printed(this.#ready);
      } catch (error) {
        if (attempt === START_ATTEMPTS) throw error;
        await sleep(1000);
      }
    }
  }
}

/** A three-node NATS cluster, Temporal, ClickHouse behind HTTP, and two replicas of each service, all on loopback. */
export class Fleet {
  readonly stack = new Stack({ policy: "approvals: { max_pending: 1000 }", files: { "ran/.keep": "" } });
  readonly clickhouse = new ClickHouseFront(join(this.stack.root, "clickhouse"));
  readonly members: Member[] = [];
  readonly gateways: string[] = [];
  natsUrls: string[];

  async start() {
    const [temporalAddress] = await Promise.all([this.#startTemporal(), this.#startNats()]);
    const env = {
      ...this.stack.env,
      ...(await this.clickhouse.listen()),
      HOLDPOINT_NATS_URL: this.natsUrls.join(","),
      HOLDPOINT_NATS_REPLICAS: "3",
      HOLDPOINT_TEMPORAL_ADDRESS: temporalAddress,
      HOLDPOINT_POLICY: this.stack.policyFile,
      HOLDPOINT_WORKSPACE: this.stack.workspace,
    };
    const serve = async (service: string) => {
      const port = String(await freePort());
      if (service === "gateway") this.gateways.push(`http://127.0.0.1:${port}`);
      await this.#add(service, [...HOLDPOINT, "serve", service], /is ready/, { ...env, HOLDPOINT_PORT: port });
    };
    await serve("policy");
    for (const replicas of [SERVICES.slice(1), SERVICES]) await Promise.all(replicas.map(serve));
  }

  async #add(kind: string, command: string[], ready: RegExp, env?: object) {
    const member = new Member(kind, () => launch(command, { env, cwd: this.stack.root }), ready);
    this.members.push(member);
    await member.start();
  }

  async #startNats() {
    const { root } = this.stack;
    const nodes = await Promise.all(
      [0, 1, 2].map(async (index) => ({ index, port: await freePort(), route: await freePort() })),
    );
    this.natsUrls = nodes.map(({ port }) => `nats://127.0.0.1:${port}`);
    const routes = nodes.map(({ route }) => `"nats://127.0.0.1:${route}"`).join(", ");
    for (const { index, port, route } of nodes) {
      const folder = join(root, `nats${index}`);
      const config = [
        `server_name: node${index}`,
        `listen: "127.0.0.1:${port}"`,
        `jetstream: { store_dir: "${folder}" }`,
        `cluster: { name: chaos, listen: "127.0.0.1:${route}", routes: [${routes}] }`,
        (await this.stack.cli("nats-config", "--accounts", `${folder}-accounts`)).stdout,
      ];
      writeFileSync(`${folder}.conf`, config.join("\n"));
      await this.#add("nats", [findProgram("nats-server"), "--config", `${folder}.conf`], /Server is ready/);
    }
  }

  async #startTemporal() {
    const port = String(await freePort());
    const storage = ["--db-filename", join(this.stack.root, "temporal.db"), "--sqlite-pragma", "journal_mode=WAL"];
    const options = ["--headless", "--ip", "127.0.0.1", "--port", port, "--log-level", "error", ...storage];
    await this.#add("temporal", [findProgram("temporal"), "server", "start-dev", ...options], /Server: /);
    return `127.0.0.1:${port}`;
  }

  /** Tries the gateways in turn until one gives an answer that is not "try again". */
  async http(identity: "operator" | "approver", method: string, path: string, body?: object) {
    const headers = { authorization: `Bearer ${this.stack.token(identity)}` };
    let last: unknown;
    for (let attempt = 0; attempt < 120; attempt++, await sleep(250)) {
      try {
        const options = { method, headers, body: body && JSON.stringify(body), signal: AbortSignal.timeout(60_000) };
        const response = await fetch(`${this.gateways[attempt % 2]}${path}`, options);
        last = await response.text();
        if (response.status < 429) return { status: response.status, body: JSON.parse(last.trim().split("\n").at(-1)) };
      } catch (error) {
        last = error;
      }
    }
    throw new Error(`${method} ${path} never succeeded: ${last}`);
  }

  async dispose() {
    await Promise.all(this.members.map(({ process }) => process.stop("SIGKILL")));
    await this.clickhouse.close();
    await this.stack.dispose();
  }
}
