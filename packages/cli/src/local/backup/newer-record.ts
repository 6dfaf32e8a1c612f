// The audit record in the state folder may know what has happened since a backup. A restore keeps it where it can.
import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { cp, readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { type Checkpoint, eventsQueue, streamOf } from "#bus";
import { parseObject } from "#client/state";
import { readJournal } from "#services/audit";

/** In another process, since damaged data can bring ClickHouse's down. */
function audit(folder: string, ...args: string[]): string {
  const env = { ...process.env, HOLDPOINT_DIR: folder, HOLDPOINT_URL: undefined };
  const command = [process.argv[1] ?? "", "--json", "audit", ...args];
  return spawnSync(process.execPath, command, { env, encoding: "utf8", stdio: ["ignore", "pipe", "ignore"] }).stdout;
}

/** Whether it holds the backup's last event, and has no fault that the backup's record lacks. */
export async function holdsNewerRecord(stateDir: string, unpacked: string): Promise<boolean> {
  const own = parseObject(audit(stateDir, "verify"));
  if (own?.ok !== true && (own?.at === undefined || own.at !== parseObject(audit(unpacked, "verify"))?.at))
    return false;
  const last = (await readJournal(unpacked)).at(-1);
  if (!last) return true;
  const { seq, hash }: Checkpoint = JSON.parse(last.payload);
  return audit(stateDir, "sql", `SELECT hash FROM chain WHERE seq = ${Number(seq)}`).includes(hash);
}

/** After a crash or an outage, the record's last events still wait in NATS. Those in the backup's have been recorded since. */
export async function keepWaitingEvents(stateDir: string, unpacked: string): Promise<void> {
  const accounts = join("nats", "jetstream");
  for (const account of existsSync(join(unpacked, accounts)) ? await readdir(join(unpacked, accounts)) : []) {
    const stream = join(accounts, account, "streams", streamOf(eventsQueue));
    if (!existsSync(join(stateDir, stream))) continue;
    await rm(join(unpacked, stream), { recursive: true, force: true });
    await cp(join(stateDir, stream), join(unpacked, stream), { recursive: true });
  }
}
