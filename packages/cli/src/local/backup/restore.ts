import { existsSync } from "node:fs";
import { mkdir, open, readdir, rename, rm } from "node:fs/promises";
import { userInfo } from "node:os";
import { join } from "node:path";
import { type RootSecrets, rootSecretsSchema } from "#bus";
import { HoldpointError, isoTime } from "#protocol";
import { noteRestore } from "#services/audit";
import { hasCode, readStateFile } from "../../state-folder.ts";
import { secretsPath } from "../root-secrets.ts";
import { whileStopped } from "../running.ts";
import { MANIFEST, manifestSchema, REPLACED, RESTORING, tar } from "./archive.ts";
import { holdsNewerRecord, keepWaitingEvents } from "./newer-record.ts";

/** These refer to each other, so they go back together. */
const SERVER_STATE = ["nats", "temporal", "executor", "tokens"];
const AUDIT_RECORD = ["clickhouse", "audit"];

export interface Restored {
  backedUpAt: string;
  /** The folder's own audit record held all that the backup's did, and was kept. */
  keptRecord: boolean;
  /** Where whatever the backup replaced now lies. */
  replaced?: string;
}

/** Puts a backup in the state folder, from a file or with `-` from standard input. It deletes nothing. */
export function restore(stateDir: string, file: string): Promise<Restored> {
  return whileStopped(stateDir, async () => {
    const unpacked = join(stateDir, RESTORING);
    await rm(unpacked, { recursive: true, force: true });
    await mkdir(unpacked, { mode: 0o700 });
    try {
      return await putInPlace(stateDir, unpacked, await unpack(file, unpacked));
    } finally {
      await rm(unpacked, { recursive: true, force: true });
    }
  });
}

interface Backup {
  backedUpAt: string;
  secrets: RootSecrets;
}

async function unpack(file: string, folder: string): Promise<Backup> {
  const name = file === "-" ? "The input" : file;
  const input = await open(file === "-" ? "/dev/stdin" : file).catch((error: unknown) => {
    if (!hasCode(error, "ENOENT")) throw error;
    throw new HoldpointError("invalid_request", `There is no file ${file}. Check the path.`);
  });
  const problem = await tar(["-xzf", "-", "--no-same-owner", "-C", folder], { from: input.fd }).finally(() =>
    input.close(),
  );
  if (problem !== undefined) {
    const next =
      "Nothing was changed. Check that it is a whole backup, and that the state folder's disk has room for it.";
    throw new HoldpointError("invalid_request", `${name} cannot be unpacked (${problem}). ${next}`);
  }
  const manifest = await readStateFile(join(folder, MANIFEST), manifestSchema).catch(() => undefined);
  const secrets = await readSecrets(folder);
  if (!manifest || !secrets) {
    const cause = `${name} is not from \`holdpoint backup\`, or is from a newer Holdpoint.`;
    throw new HoldpointError("invalid_request", `${cause} Nothing was changed.`);
  }
  await rm(join(folder, MANIFEST));
  return { backedUpAt: manifest.backedUpAt, secrets };
}

function readSecrets(folder: string): Promise<RootSecrets | undefined> {
  return readStateFile(secretsPath(folder), rootSecretsSchema).catch(() => undefined);
}

async function putInPlace(stateDir: string, unpacked: string, { backedUpAt, secrets }: Backup): Promise<Restored> {
  const restoredAt = isoTime();
  const replaced = join(stateDir, REPLACED, restoredAt.replaceAll(":", "-"));
  const take = async (name: string): Promise<void> => {
    if (existsSync(join(stateDir, name))) {
      await mkdir(replaced, { recursive: true, mode: 0o700 });
      await rename(join(stateDir, name), join(replaced, name));
    }
    if (existsSync(join(unpacked, name))) await rename(join(unpacked, name), join(stateDir, name));
  };
  // First, so that even a restore that is cut short comes up stopped.
  const note = { backedUpAt, restoredAt, by: userInfo().username };
  await noteRestore(stateDir, { ...note, keptRecord: false });

  // Keys that were rotated since still open all that the backup's do.
  const isOwn = (await readSecrets(stateDir))?.nats.operator.jwt === secrets.nats.operator.jwt;
  if (!isOwn) await take("secrets.json");
  const keptRecord = await holdsNewerRecord(stateDir, unpacked);
  if (keptRecord) {
    await keepWaitingEvents(stateDir, unpacked);
    await noteRestore(stateDir, { ...note, keptRecord });
  }
  for (const name of [...SERVER_STATE, ...(keptRecord ? [] : AUDIT_RECORD)]) await take(name);
  // What hooks have saved and been told since is newer than the backup's, and stays.
  const lacking = (await readdir(unpacked)).filter((name) => !existsSync(join(stateDir, name)));
  for (const name of new Set([...lacking, ...(lacking.includes("changes.key") ? ["changes"] : [])])) await take(name);
  return { backedUpAt, keptRecord, replaced: existsSync(replaced) ? replaced : undefined };
}
