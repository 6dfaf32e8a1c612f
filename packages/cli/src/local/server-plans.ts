import { existsSync } from "node:fs";
import { mkdir, rm } from "node:fs/promises";
import { join } from "node:path";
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
  const config = join(folder, "server.conf");
  await writePrivate(config, natsConfig(folder, port, authority));
  return {
    name: "nats-server",
    command: [program, "--config", config],
    logFile: join(stateDir, "logs", "nats.log"),
    readyPattern: /Server is ready/,
    ifDamaged: "restore a backup with `holdpoint restore`",
  };
}

function natsConfig(folder: string, port: number, authority: NatsAuthority): string {
  return [
    `listen: "${LOOPBACK}:${port}"`,
    "max_payload: 8MB",
    // By default, JetStream acknowledges a write up to two minutes before it syncs it.
    // Its default limit is a share of the free space, and it does not start unless the events' whole backlog fits in that.
    `jetstream: { store_dir: ${JSON.stringify(folder)}, sync_interval: always, max_file_store: 1000TB }`,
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
    ifDamaged: `remove ${folder}: open requests are kept in NATS, and carry on`,
    onReady: () => rm(unfinished, { force: true }),
  };
}
