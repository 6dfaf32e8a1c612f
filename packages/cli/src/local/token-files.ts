import { join } from "node:path";
import type { LocalIdentity } from "#bus";

export function tokenPath(stateDir: string, identity: LocalIdentity): string {
  return join(stateDir, "tokens", identity);
}
