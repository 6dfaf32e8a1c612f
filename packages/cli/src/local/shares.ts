import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import {
  HOLDERS,
  type Holder,
  missingPermissions,
  natsAuthConfig,
  type ServiceSecrets,
  secretsFor,
  serviceSecretsSchema,
} from "#bus";
import { HoldpointError } from "#protocol";
import { createPrivate, readStateFile, writePrivate } from "../state-folder.ts";
import { existingRootSecrets, loadRootSecrets } from "./root-secrets.ts";

/** The servers' passwords, and the folders that get each. */
const PASSWORDS = {
  postgres: ["postgres"],
  "clickhouse-admin": ["clickhouse"],
  "clickhouse-writer": ["clickhouse", "audit"],
  "clickhouse-reader": ["clickhouse", "grafana"],
  "grafana-admin": ["grafana"],
};

/** Inside the state folder, because the policy guards that and no sandbox shows it. */
const shareFolder = (stateDir: string): string => join(stateDir, "share");

export const holdsShare = (stateDir: string): boolean => existsSync(shareFolder(stateDir));

/** Writes a folder for each service and server. Nothing that an earlier call wrote stops working. */
export async function writeShares(stateDir: string, target: string): Promise<void> {
  const root = await loadRootSecrets(stateDir);
  await refuseAnotherInstallation(stateDir, target, root.nats.operator.jwt);
  for (const holder of HOLDERS) {
    await writePrivate(join(target, holder, `${holder}.json`), JSON.stringify(await secretsFor(root, holder), null, 2));
  }
  await writePrivate(join(target, "nats", "auth.conf"), natsAuthConfig(root.nats, "./holdpoint-accounts"));
  for (const [name, folders] of Object.entries(PASSWORDS)) {
    const kept = join(stateDir, "passwords", name);
    await createPrivate(kept, randomBytes(24).toString("hex"));
    for (const folder of folders)
      await writePrivate(join(target, folder, `${name}.password`), await readFile(kept, "utf8"));
  }
}

/** Where the state folder is lost, the shares hold the only keys that open what is stored. */
async function refuseAnotherInstallation(stateDir: string, target: string, operatorJwt: string): Promise<void> {
  const written = await readStateFile(join(target, "gateway", "gateway.json"), serviceSecretsSchema);
  if (!written || written.issuing?.nats.operator.jwt === operatorJwt) return;
  const next = "Restore that state folder from a backup, set HOLDPOINT_DIR to it, or name an empty folder.";
  throw new HoldpointError("conflict", `${target} holds shares of other secrets than those in ${stateDir}. ${next}`);
}

/** The share that a deployment has put in the state folder, or else one cut from the whole secrets. */
export async function loadShare(stateDir: string, holder: Holder): Promise<ServiceSecrets> {
  if (!holdsShare(stateDir)) return secretsFor(await existingRootSecrets(stateDir), holder);
  const path = join(shareFolder(stateDir), `${holder}.json`);
  const share = await readStateFile(path, serviceSecretsSchema);
  if (share?.holder !== holder) {
    const next = `Mount the folder \`${holder}\` that \`holdpoint setup secrets\` wrote at ${shareFolder(stateDir)}.`;
    throw new HoldpointError("not_found", `${path} ${share ? `belongs to ${share.holder}` : "is missing"}. ${next}`);
  }
  const [lacking] = missingPermissions(share);
  if (lacking) {
    const next = "Run `holdpoint setup secrets` and `holdpoint setup streams` with this version.";
    throw new HoldpointError("conflict", `${path} is from another version, and does not permit ${lacking}. ${next}`);
  }
  return share;
}
