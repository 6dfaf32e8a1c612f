import type { Command } from "commander";
import type { Restored } from "../local/backup/restore.ts";
import { print } from "../output.ts";
import { stateDir } from "../state-folder.ts";

const OWN_SERVERS = ["HOLDPOINT_NATS_URL", "HOLDPOINT_TEMPORAL_ADDRESS", "HOLDPOINT_CLICKHOUSE_URL"];

export function addBackupCommands(program: Command): void {
  program
    .command("backup")
    .summary("copy the state of `up` to a file")
    .description("Copy the state folder to a new file, while `up` is stopped. The file holds every key.")
    .argument("<file>", "a gzipped tar; - for standard output")
    .action(async (file: string, _options: unknown, command: Command) => {
      const backedUpAt = await (await import("../local/backup/backup.ts")).backUp(stateDir(), file);
      const elsewhere = OWN_SERVERS.filter((name) => process.env[name]);
      if (elsewhere.length > 0) console.error(`It does not hold what is stored at ${elsewhere.join(" and ")}.`);
      const advice = "It holds every key: encrypt it, or move it to where no agent can read it.";
      if (file !== "-") print(command, { file, backedUpAt }, () => `Wrote ${file}. ${advice}`);
    });

  program
    .command("restore")
    .summary("put a backup in the state folder")
    .description("Put a backup in the state folder, while `up` is stopped. What it replaces is set aside.")
    .argument("<file>", "from `holdpoint backup`; - for standard input")
    .action(async (file: string, _options: unknown, command: Command) => {
      const restored = await (await import("../local/backup/restore.ts")).restore(stateDir(), file);
      print(command, restored, () => renderRestored(restored));
    });
}

function renderRestored({ backedUpAt, keptRecord, replaced }: Restored): string {
  return [
    `Restored the backup of ${backedUpAt}.`,
    keptRecord
      ? "The audit record here was kept. What it shows to have run since does not run again, and its stops and revocations stand."
      : "The audit record is the backup's, so Holdpoint does not know what has run, or been stopped or revoked, since.",
    ...(replaced ? [`What it replaced is in ${replaced}. Delete that once all is well.`] : []),
    "What the executor has changed since the backup cannot be undone.",
    "Now run `holdpoint up`. It comes up stopped, and says what to check before `holdpoint resume`.",
  ].join("\n");
}
