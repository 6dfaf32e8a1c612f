import { existsSync } from "node:fs";
import { join } from "node:path";

/** Not the PATH: an agent can write to some of its folders, and an ordinary user's has no sbin. */
const FOLDERS = ["/usr/sbin", "/sbin", "/usr/bin", "/bin", "/run/current-system/sw/bin"];

export function systemTool(name: string): string | undefined {
  return FOLDERS.map((folder) => join(folder, name)).find(existsSync);
}
