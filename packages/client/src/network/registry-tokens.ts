import { realpathSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { isLoopback } from "#protocol";
import { type Brokered, newPlaceholder } from "#sandbox/gate";
import { ifPresent, readText } from "../state.ts";

const TOKEN_LINE = /^(\s*\/\/([^/\s]+)\/\S*:_authToken\s*=\s*"?)([^\s"$]+)(?="?\s*$)/gm;

/** The user's .npmrc with a placeholder for each token, so that a package's install script cannot take one. */
export function brokerRegistryTokens(): { brokered: Brokered[]; files: Record<string, string> } {
  const path = ifPresent(() => realpathSync(join(homedir(), ".npmrc")));
  const text = (path && readText(path)) ?? "";
  const brokered: Brokered[] = [];
  const shown = text.replace(TOKEN_LINE, (line, start: string, host: string, value: string) => {
    // The gate sees nothing on loopback, and adds no token to plain HTTP.
    if (isLoopback(host.replace(/:\d+$/, "")) || text.includes(`http://${host}`)) return line;
    const placeholder = newPlaceholder();
    brokered.push({ name: `for ${host} in .npmrc`, placeholder, hosts: [host], value });
    return start + placeholder;
  });
  return { brokered, files: path && brokered.length > 0 ? { [path]: shown } : {} };
}
