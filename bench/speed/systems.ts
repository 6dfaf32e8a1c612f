import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { connect, credsAuthenticator, type NatsConnection } from "@nats-io/transport-node";
import type { AgentCredentials } from "#protocol";
import { freePort } from "../../packages/cli/src/local/ports.ts";
import { obtainProgram } from "../../packages/cli/src/programs/obtain.ts";

/** Something that answers proposals over NATS. */
export interface System {
  connect(agent: string): Promise<NatsConnection>;
  stop(): Promise<unknown>;
}

export interface Holdpoint extends System {
  pid: number;
  consoleUrl: string;
  httpUrl: string;
  /** As the operator. */
  call<Reply>(method: string, path: string, body?: object): Promise<Reply>;
  /** Adds an agent that speaks HTTP. */
  tokenFor(agent: string): Promise<string>;
  /** Resolves once ClickHouse has every event so far. */
  audited(): Promise<unknown>;
}

async function started(command: string[], ready: RegExp, env?: object): Promise<{ child: ChildProcess; said: string }> {
  const [program = "", ...args] = command;
  const child = spawn(program, args, { env: { ...process.env, ...env } });
  process.once("exit", () => child.kill());
  const said = await new Promise<string>((resolve, reject) => {
    let text = "";
    for (const stream of [child.stdout, child.stderr]) {
      stream.on("data", (piece) => {
        text += piece;
        if (ready.test(text)) resolve(text);
      });
    }
    child.once("exit", () => reject(new Error(`${program} ended: ${text}`)));
  });
  return { child, said };
}

function stop(child: ChildProcess): Promise<unknown> {
  child.kill();
  return once(child, "exit");
}

export async function startRelay(folder: string): Promise<System> {
  const port = String(await freePort());
  const config = join(folder, "server.conf");
  await mkdir(folder);
  await writeFile(config, `jetstream: { store_dir: ${JSON.stringify(folder)}, sync_interval: always }`);
  const options = ["--addr", "127.0.0.1", "--port", port, "--config", config];
  const server = await started([await obtainProgram("nats-server"), ...options], /Server is ready/);
  const relay = await started(
    [process.execPath, "--import", "tsx", "bench/speed/relay.ts", `127.0.0.1:${port}`],
    /ready/,
  );
  return {
    connect: () => connect({ servers: `127.0.0.1:${port}`, noAsyncTraces: true }),
    stop: () => Promise.all([stop(relay.child), stop(server.child)]),
  };
}

export async function startHoldpoint(folder: string): Promise<Holdpoint> {
  const [stateDir, workspace] = [join(folder, "state"), join(folder, "workspace")];
  await mkdir(workspace, { recursive: true });
  const command = [process.execPath, "dist/holdpoint.js", "up", "--json", "--port", "0", "--workspace", workspace];
  const { child, said } = await started(command, /"ready".*\n/, { HOLDPOINT_DIR: stateDir });
  const { httpUrl, natsUrl, consoleUrl } = JSON.parse(said.slice(said.indexOf("{")));
  const headers = { authorization: `Bearer ${(await readFile(join(stateDir, "tokens/operator"), "utf8")).trim()}` };
  const call = async <Reply>(method: string, path: string, body?: object): Promise<Reply> => {
    const response = await fetch(httpUrl + path, { method, headers, body: JSON.stringify(body) });
    if (!response.ok) throw new Error(`${path}: ${await response.text()}`);
    return (await response.json()) as Reply;
  };
  return {
    pid: child.pid ?? 0,
    consoleUrl,
    httpUrl,
    call,
    tokenFor: async (name) => (await call<AgentCredentials>("POST", "/v1/agents", { name })).token,
    connect: async (name) => {
      const { creds = "" } = await call<AgentCredentials>("POST", "/v1/agents", { name });
      const authenticator = credsAuthenticator(Buffer.from(creds));
      return connect({ servers: natsUrl, authenticator, inboxPrefix: `_INBOX.${name}`, noAsyncTraces: true });
    },
    audited: () => call("POST", "/v1/audit/sql", { query: "SELECT 1" }),
    stop: () => stop(child),
  };
}

async function withChildren(pid: number): Promise<number[]> {
  const children = await readFile(`/proc/${pid}/task/${pid}/children`, "utf8");
  return [pid, ...(children.match(/\d+/g) ?? []).map(Number)];
}

/** Freezes a process and its children while `work` runs, so that they neither slow it nor get on with their own. */
export async function whileFrozen<Outcome>(pid: number, work: () => Promise<Outcome>): Promise<Outcome> {
  const family = await withChildren(pid);
  for (const each of family) process.kill(each, "SIGSTOP");
  try {
    return await work();
  } finally {
    for (const each of family) process.kill(each, "SIGCONT");
  }
}

/** In MiB, for a process and then its children: what each holds in memory, with shared pages counted by share. */
export async function memoryOf(pid: number): Promise<number[]> {
  const rollups = await Promise.all(
    (await withChildren(pid)).map((each) => readFile(`/proc/${each}/smaps_rollup`, "utf8")),
  );
  return rollups.map((rollup) => Number(/^Pss: +(\d+)/m.exec(rollup)?.[1]) / 1024);
}
