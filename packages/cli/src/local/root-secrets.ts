import { join } from "node:path";
import { createRootSecrets, type RootSecrets, rootSecretsSchema } from "#bus";
import { createPrivate, readStateFile } from "../state-folder.ts";
import { tokenPath } from "./token-files.ts";

/** Reads the installation's secrets, making them on first use. */
export async function loadRootSecrets(stateDir: string): Promise<RootSecrets> {
  const path = join(stateDir, "secrets.json");
  const secrets = await readStateFile(path, rootSecretsSchema);
  if (!secrets) {
    await createPrivate(path, JSON.stringify(await createRootSecrets(), null, 2));
    return loadRootSecrets(stateDir);
  }
  // In files of their own, so that a command reads no more than the one token that it needs.
  for (const identity of ["agent", "approver", "operator"] as const) {
    await createPrivate(tokenPath(stateDir, identity), `${secrets.tokens[identity]}\n`);
  }
  return secrets;
}
