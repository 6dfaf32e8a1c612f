import { cpSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { SERVICES } from "#bus";
import { freePort } from "../../packages/cli/src/local/ports.ts";
import { findProgram } from "../../packages/cli/src/programs/obtain.ts";
import { ClickHouseFront } from "../support/clickhouse-front.ts";
import { launch } from "../support/processes.ts";
import { RawAgent } from "../support/raw-agent.ts";
import { HOLDPOINT, writeFiles } from "../support/stack.ts";
import { IMAGE, startContainer } from "./container.ts";
import { lacks, runTool } from "./tools.ts";

export const withoutFleet = lacks("docker-compose", "tini", "curl", "python3");

/** An empty ClickHouse server of your own. The test makes the database `holdpoint` there, and leaves it. */
const OWN_CLICKHOUSE = process.env.HOLDPOINT_TEST_CLICKHOUSE_URL;

/** docker-compose.yml as Compose reads it, in a copy that has none of the developer's settings beside it. */
export function readCompose(folder: string, env = {}) {
  for (const name of ["docker-compose.yml", "deploy"]) cpSync(name, join(folder, name), { recursive: true });
  const args = ["--project-directory", folder, "--profile", "monitoring", "config", "--format", "json"];
  const { stdout, stderr } = runTool("docker-compose", args, folder, env);
  if (stderr) throw new Error(stderr);
  return JSON.parse(stdout.replaceAll("$$", "$"));
}

/**
 * docker-compose.yml at work: each of Holdpoint's containers, and NATS, with the command, environment, mounts, health
 * check and order that the file gives. Addresses move to loopback. Temporal's development server stands in for Temporal
 * with PostgreSQL, and a front on the embedded engine for the ClickHouse server.
 */
export class Fleet {
  readonly root = realpathSync(mkdtempSync(join(tmpdir(), "holdpoint-fleet-")));
  readonly running = new Map();
  services;
  #ports: Record<string, number> = {};
  #started = new Map<string, Promise<unknown>>();
  #agents: RawAgent[] = [];
  #clickhouse: { user: string; password: string; origin: string; close(): void };

  static async create({ ownClickHouse = false } = {}) {
    const fleet = new Fleet();
    for (const name of [...SERVICES, "http", "nats", "temporal"]) {
      let port = await freePort();
      while (Object.values(fleet.#ports).includes(port)) port = await freePort();
      fleet.#ports[name] = port;
    }
    // Under another name than the services use, as a published port is.
    const env = { HOLDPOINT_NATS_PUBLIC_URL: `nats://localhost:${fleet.#ports.nats}`, HOLDPOINT_PUBLIC_URL: fleet.url };
    fleet.services = readCompose(fleet.root, env).services;
    if (ownClickHouse && OWN_CLICKHOUSE) {
      const { username, password, origin } = new URL(OWN_CLICKHOUSE);
      fleet.#clickhouse = { user: username || "default", password: decodeURIComponent(password), origin, close() {} };
    }
    return fleet;
  }

  get url() {
    return `http://127.0.0.1:${this.#ports.http}`;
  }

  volume(name: string, ...path: string[]) {
    mkdirSync(join(this.root, "volumes", name), { recursive: true });
    return join(this.root, "volumes", name, ...path);
  }

  /** As `docker compose up --wait`. */
  async up() {
    this.#clickhouse ??= await this.#startFront();
    // The one password that is not generated, since the server has its own.
    writeFiles(this.volume("secrets", "passwords"), { "clickhouse-writer": this.#clickhouse.password });
    const outcomes = await Promise.allSettled(SERVICES.map((name) => this.#start(name)));
    for (const outcome of outcomes) if (outcome.status === "rejected") throw outcome.reason;
  }

  /** As `docker compose run`. */
  run(name: string, ...command: string[]) {
    return this.#launch(name, command.length > 0 ? command : undefined).finished;
  }

  async restart(name: string) {
    await this.running.get(name).stop();
    await this.#startContainer(name);
  }

  async isHealthy(name: string) {
    const [, ...command] = this.services[name].healthcheck.test;
    const moved = command.map((word) =>
      word.replace(`:${IMAGE.env.HOLDPOINT_METRICS_PORT}/`, `:${this.#ports[name]}/`),
    );
    return (await launch(moved).finished).code === 0;
  }

  #start(name: string) {
    const begin = async () => {
      if (name === "clickhouse") return;
      if (name === "temporal") return this.#startTemporal();
      await Promise.all(Object.keys(this.services[name].depends_on ?? {}).map((each) => this.#start(each)));
      if (this.services[name].restart) return this.#startContainer(name);
      const { code, stdout, stderr } = await this.run(name);
      if (code !== 0) throw new Error(`${name} failed:\n${stdout}${stderr}`);
    };
    if (!this.#started.has(name)) this.#started.set(name, begin());
    return this.#started.get(name);
  }

  async #startContainer(name: string) {
    const container = this.#launch(name);
    this.running.set(name, container);
    await container.printed(/is ready/);
    for (let attempt = 0; name !== "nats" && !(await this.isHealthy(name)); attempt++) {
      if (attempt === 50) throw new Error(`${name} is not healthy:\n${container.output.stderr}`);
      await sleep(200);
    }
  }

  #launch(name: string, command = this.services[name].command) {
    const { image, entrypoint, environment, volumes = [], working_dir, security_opt } = this.services[name];
    const isOurs = image.startsWith("holdpoint:");
    const listening =
      name === "nats" ? ["--addr", "127.0.0.1", "--port", String(this.#ports.nats), "--http_port", "-1"] : [];
    const seccomp = security_opt.find((option) => option.startsWith("seccomp="))?.slice("seccomp=".length);
    const container = {
      command: [...(entrypoint ?? (isOurs ? IMAGE.entrypoint : [])), ...command, ...listening],
      env: this.#onLoopback(name, { ...(isOurs && IMAGE.env), ...environment }),
      mounts: volumes.map((mount) =>
        mount.type === "volume" ? { ...mount, source: this.volume(mount.source) } : mount,
      ),
      cwd: working_dir,
      seccomp: seccomp && resolve(this.root, seccomp),
    };
    return startContainer(container, this.root);
  }

  #onLoopback(name: string, env: Record<string, string>) {
    const moves = {
      "0.0.0.0": "127.0.0.1",
      "7420": this.#ports.http,
      "9464": this.#ports[name] ?? "",
      "nats://nats:4222": `nats://127.0.0.1:${this.#ports.nats}`,
      "temporal:7233": `127.0.0.1:${this.#ports.temporal}`,
      "http://clickhouse:8123": this.#clickhouse?.origin,
    };
    const moved = Object.fromEntries(Object.entries(env).map(([key, value]) => [key, String(moves[value] ?? value)]));
    if (name === "audit" && this.#clickhouse.user) moved.HOLDPOINT_CLICKHOUSE_USER = this.#clickhouse.user;
    return moved;
  }

  async #startTemporal() {
    const address = ["--ip", "127.0.0.1", "--port", String(this.#ports.temporal)];
    const database = ["--db-filename", this.volume("postgres", "temporal.db"), "--sqlite-pragma", "journal_mode=WAL"];
    const server = launch([findProgram("temporal"), "server", "start-dev", "--headless", ...address, ...database]);
    this.running.set("temporal", server);
    await server.printed(/Server: /);
  }

  async #startFront() {
    const front = new ClickHouseFront(this.volume("clickhouse"));
    const { HOLDPOINT_CLICKHOUSE_URL: origin, HOLDPOINT_CLICKHOUSE_PASSWORD: password } = await front.listen();
    return { user: "", password, origin, close: () => front.close() };
  }

  /** The CLI on another machine, with one of the first tokens. */
  async cli(identity: "agent" | "approver" | "operator", ...args: string[]) {
    const token = readFileSync(this.volume("secrets", "tokens", identity), "utf8").trim();
    const env = { HOLDPOINT_DIR: join(this.root, "laptop"), HOLDPOINT_URL: this.url, HOLDPOINT_TOKEN: token };
    const { stdout, stderr } = await launch([...HOLDPOINT, "--json", ...args], { env, cwd: this.root }).finished;
    if (!stdout) throw new Error(stderr);
    return JSON.parse(stdout);
  }

  async connect(credentials: RawAgent["credentials"], { moved = false } = {}) {
    const natsUrl = moved ? `127.0.0.1:${this.#ports.nats}` : credentials.natsUrl;
    this.#agents.push(await RawAgent.connect({ ...credentials, natsUrl }));
    return this.#agents.at(-1);
  }

  /** As `docker compose stop`. Returns each service's exit code. */
  async stop() {
    await Promise.all(this.#agents.splice(0).map((agent) => agent.connection.close()));
    const stop = (names: readonly string[]) =>
      Promise.all(names.map(async (name) => [name, (await this.running.get(name)?.stop())?.code]));
    const codes = Object.fromEntries(await stop(SERVICES));
    await stop(["nats", "temporal"]);
    this.#clickhouse?.close();
    this.#clickhouse = undefined;
    this.#started.clear();
    this.running.clear();
    return codes;
  }

  async dispose() {
    await this.stop();
    rmSync(this.root, { recursive: true, force: true });
  }
}
