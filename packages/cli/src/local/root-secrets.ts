import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { createRootSecrets, type RootSecrets, rootSecretsSchema } from "#bus";
import { ifPresent, readText } from "#client/state";
import { HoldpointError } from "#protocol";
import { createPrivate, readStateFile, writePrivate } from "../state-folder.ts";
import { tokenPath } from "./token-files.ts";

const NEEDS_KEYS = ["nats", "clickhouse", "audit", "tokens"];

export const secretsPath = (stateDir: string): string => join(stateDir, "secrets.json");

/** Reads the installation's secrets, making them on first use. */
export async function loadRootSecrets(stateDir: string): Promise<RootSecrets> {
  const path = secretsPath(stateDir);
  const secrets = await readStateFile(path, rootSecretsSchema);
  if (!secrets) {
    refuseOldData(stateDir);
    await createPrivate(path, JSON.stringify(await createRootSecrets(), null, 2));
    return loadRootSecrets(stateDir);
  }
  // In files of their own, so that a command reads no more than the one token that it needs.
  for (const identity of ["agent", "approver", "operator"] as const) {
    const path = tokenPath(stateDir, identity);
    if (!readText(path)?.trim()) await writePrivate(path, `${secrets.tokens[identity]}\n`);
  }
  return secrets;
}

/** New keys could open none of it, and would start afresh with no stop and no memory of what has run. */
function refuseOldData(stateDir: string): void {
  const found = NEEDS_KEYS.filter((name) => ifPresent(() => readdirSync(join(stateDir, name)).length));
  // Another first start may have come between.
  if (found.length === 0 || existsSync(secretsPath(stateDir))) return;
  const cause = `${secretsPath(stateDir)} is missing, and its folder holds data that needs those keys (${found.join(", ")}).`;
  const next = "Put it back, or run `holdpoint restore` with a backup. To start afresh, move the folder away.";
  throw new HoldpointError("conflict", `${cause} ${next}`);
}

/** For work in which new secrets would only hide that the state folder is the wrong one. */
export async function existingRootSecrets(stateDir: string): Promise<RootSecrets> {
  const secrets = await readStateFile(secretsPath(stateDir), rootSecretsSchema);
  if (secrets) return secrets;
  refuseOldData(stateDir);
  const next = "Set HOLDPOINT_DIR to the state folder, or make them with `holdpoint up` or `holdpoint setup secrets`.";
  throw new HoldpointError("not_found", `${stateDir} holds no secrets. ${next}`);
}

export async function changeRootSecrets(stateDir: string, change: (root: RootSecrets) => RootSecrets): Promise<void> {
  await writePrivate(secretsPath(stateDir), JSON.stringify(change(await existingRootSecrets(stateDir)), null, 2));
}
