import { join } from "node:path";
import type { LocalIdentity } from "#bus";
import { stateDir, writePrivate } from "../state-folder.ts";

export function tokenPath(folder: string, identity: LocalIdentity): string {
  return join(folder, "tokens", identity);
}

/**
 * A built-in identity that is revoked and added again has a new token, which the local commands and hooks must find.
 * Returns a line that says so.
 */
export async function replaceLocalToken(identity: LocalIdentity, token: string): Promise<string> {
  const path = tokenPath(stateDir(), identity);
  if (process.env.HOLDPOINT_URL)
    return `  For the commands on the server's machine, save this token as tokens/${identity} in its state folder.`;
  await writePrivate(path, `${token}\n`);
  return `  The local commands now use this token, from ${path}.`;
}
