import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { mkdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { type NatsAuthority, natsAuthConfig } from "#bus";
import { writePrivate } from "../state-folder.ts";
import { LOOPBACK } from "./ports.ts";
import type { ServerPlan } from "./server-process.ts";

interface Placement {
  program: string;
  stateDir: string;
  port: number;
}

export async function natsPlan({ program, stateDir, port }: Placement, authority: NatsAuthority): Promise<ServerPlan> {
  const folder = join(stateDir, "nats");
  const { stdout: version } = await promisify(execFile)(program, ["--version"]);
  const config = join(folder, "server.conf");
  await writePrivate(config, natsConfig({ folder, port, version }, authority));
  return {
    name: "nats-server",
    command: [program, "--config", config],
    logFile: join(stateDir, "logs", "nats.log"),
    readyPattern: /Server is ready/,
  };
}

export function natsConfig(
  { folder, port, version }: { folder: string; port: number; version: string },
  authority: NatsAuthority,
): string {
  // Without it, JetStream acknowledges up to two minutes before it syncs. Servers before 2.10 refuse the key.
  const sync = /\bv?2\.\d\./.test(version) ? "" : ", sync_interval: always";
  return [
    `listen: "${LOOPBACK}:${port}"`,
    "max_payload: 8MB",
    `jetstream: { store_dir: ${JSON.stringify(folder)}${sync} }`,
    natsAuthConfig(authority, join(folder, "accounts")),
  ].join("\n");
}

export async function temporalPlan({ program, stateDir, port }: Placement): Promise<ServerPlan> {
  const folder = join(stateDir, "temporal");
  // Temporal cannot open a database that it was stopped in the middle of creating. Such a one holds nothing yet.
  const unfinished = join(stateDir, "temporal.creating");
  if (existsSync(unfinished)) await rm(folder, { recursive: true, force: true });
  if (!existsSync(folder)) await writePrivate(unfinished, "");
  await mkdir(folder, { recursive: true, mode: 0o700 });
  return {
    name: "temporal",
    command: [
      ...[program, "server", "start-dev", "--headless", "--ip", LOOPBACK, "--port", String(port)],
      ...["--db-filename", join(folder, "temporal.db"), "--log-level", "error"],
      ...["--sqlite-pragma", "journal_mode=WAL"],
    ],
    logFile: join(stateDir, "logs", "temporal.log"),
    readyPattern: /Server: +\S+:\d+/,
    onReady: () => rm(unfinished, { force: true }),
  };
}
