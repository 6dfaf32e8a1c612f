import { mkdirSync, mkdtempSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { descendantsOf, type Launched, launch, type Options, removeScratch } from "./processes.ts";
import { RawAgent } from "./raw-agent.ts";

export const HOLDPOINT = [process.execPath, resolve("dist/holdpoint.js")];

/** Node's flags for `up` and `serve`: see vitest.config.ts. Other flags would void the hook's code caches. */
const SERVICE_FLAGS = process.env.TEST_SERVICE_FLAGS?.split(" ") ?? [];

/** For `expect.poll`: generous, since two cores may be running several servers. */
export const PATIENTLY = { timeout: 60_000, interval: 200 };

interface StackOptions {
  policy?: string;
  /** The workspace's files, by relative path. */
  files?: Record<string, string>;
  env?: NodeJS.ProcessEnv;
  /** The command that runs Holdpoint, where it is not this checkout's build. */
  command?: string[];
}

export function writeFiles(folder: string, files: Record<string, string>) {
  mkdirSync(folder, { recursive: true });
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
}

/** A real `holdpoint up` on scratch folders, driven as users drive it. */
export class Stack {
  readonly root = realpathSync(mkdtempSync(join(tmpdir(), "holdpoint-test-")));
  readonly stateDir = join(this.root, "state");
  readonly workspace = join(this.root, "workspace");
  readonly policyFile = join(this.root, "policy.yaml");
  readonly env: NodeJS.ProcessEnv;
  readonly #command: string[];
  readonly #cleanups: (() => Promise<unknown>)[] = [];
  process: Launched;
  urls: { httpUrl: string; consoleUrl: string; natsUrl: string; temporalAddress: string };

  constructor({ policy = "{}", files = {}, env, command = HOLDPOINT }: StackOptions = {}) {
    this.env = { HOLDPOINT_DIR: this.stateDir, ...env };
    this.#command = command;
    writeFiles(this.workspace, files);
    writeFileSync(this.policyFile, policy);
  }

  static async start(options?: StackOptions) {
    const stack = new Stack(options);
    await stack.up();
    return stack;
  }

  async up(port = 0) {
    this.process = this.spawn([
      "up",
      "--json",
      "--port",
      String(port),
      "--workspace",
      this.workspace,
      "--policy",
      this.policyFile,
    ]);
    await this.process.printed(/"ready".*\n/);
    this.urls = JSON.parse(this.process.output.stdout);
  }

  /** Kills `up` and every server that it started, with no warning. */
  async kill() {
    for (const { pid } of [this.process.child, ...descendantsOf(this.process.child.pid)]) {
      try {
        process.kill(pid, "SIGKILL");
      } catch {
        // A server ends by itself as soon as `up` has.
      }
    }
    await this.process.finished;
  }

  serverPid(name: "nats-server" | "temporal") {
    return descendantsOf(this.process.child.pid).find(({ command }) => command[0].endsWith(`/${name}`))?.pid;
  }

  /** Starts a command that `dispose` stops if it is still running. */
  spawn(args: string[], { env, ...options }: Options = {}) {
    const [program, ...before] = this.#command;
    const flags = program === process.execPath && ["up", "serve"].includes(args[0]) ? SERVICE_FLAGS : [];
    const launched = launch([program, ...flags, ...before, ...args], {
      cwd: this.workspace,
      ...options,
      env: { ...this.env, ...env },
    });
    this.#cleanups.unshift(() => launched.stop());
    return launched;
  }

  /** Runs one more replica of a service, as its own process. */
  async serve(service: string, env?: NodeJS.ProcessEnv) {
    const replica = this.spawn(["serve", service], { env });
    await replica.printed(/is ready/);
    return replica;
  }

  cli(...args: string[]) {
    return this.spawn(args).finished;
  }

  async json(...args: string[]) {
    const { stdout, stderr } = await this.cli("--json", ...args);
    if (!stdout) throw new Error(`holdpoint ${args.join(" ")} printed nothing:\n${stderr}`);
    return JSON.parse(stdout);
  }

  token(identity: "agent" | "approver" | "operator") {
    return readFileSync(join(this.stateDir, "tokens", identity), "utf8").trim();
  }

  /** A string body is sent as it is. */
  async http(token: string | undefined, method: string, path: string, body?: unknown) {
    const response = await fetch(`${this.urls.httpUrl}${path}`, {
      method,
      headers: { "content-type": "application/json", ...(token && { authorization: `Bearer ${token}` }) },
      body: typeof body === "string" || body === undefined ? body : JSON.stringify(body),
    });
    return { status: response.status, body: await response.json() };
  }

  async sql(query: string) {
    const { status, body } = await this.http(this.token("operator"), "POST", "/v1/audit/sql", { query });
    if (status !== 200) throw new Error(body.error.message);
    return body;
  }

  /** One proposal's events in order, each with its data parsed. */
  async events(id: string) {
    const rows = await this.sql(`SELECT type, agent, data FROM events WHERE proposal_id = '${id}' ORDER BY seq`);
    return rows.map((row) => ({ ...row, data: JSON.parse(row.data) }));
  }

  async eventTypes(id: string) {
    return (await this.events(id)).map(({ type }) => type);
  }

  async addAgent(name: string, workspace?: string) {
    const { status, body } = await this.http(this.token("operator"), "POST", "/v1/agents", { name, workspace });
    if (status >= 300) throw new Error(body.error.message);
    const creds = join(this.root, `${name}.creds`);
    writeFileSync(creds, body.creds);
    return this.connect({ ...body, name, creds });
  }

  /** Also reconnects an agent after a restart, which moves the ports. */
  async connect(credentials: RawAgent["credentials"]) {
    const agent = await RawAgent.connect({ ...credentials, natsUrl: this.urls.natsUrl });
    this.#cleanups.unshift(() => agent.connection.close());
    return agent;
  }

  path(relative: string) {
    return join(this.workspace, relative);
  }

  read(relative: string) {
    return readFileSync(this.path(relative), "utf8");
  }

  async dispose() {
    for (const cleanup of this.#cleanups.splice(0)) await cleanup();
    await removeScratch(this.root);
  }
}
