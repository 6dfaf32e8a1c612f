import { homedir } from "node:os";
import { join } from "node:path";
import { isObject } from "../state.ts";
import type { Installed } from "./hooks.ts";
import { SettingsFile } from "./settings-file.ts";

export function mcpFile(host: "claude-desktop" | "cursor", project?: string): string {
  if (host === "cursor") return join(project ?? homedir(), ".cursor", "mcp.json");
  const settings =
    process.platform === "darwin"
      ? join(homedir(), "Library", "Application Support")
      : process.env.XDG_CONFIG_HOME || join(homedir(), ".config");
  return join(settings, "Claude", "claude_desktop_config.json");
}

/** A server's own command line, whether or not the proxy stands in front of it. */
function unwrapped(line: unknown[]): unknown[] {
  const isProxy = /holdpoint(?:-client)?(?:\.js)?$/.test(String(line[1])) && line[2] === "mcp" && line.includes("--");
  return isProxy ? line.slice(line.indexOf("--") + 1) : line;
}

/** Puts each server that the host starts behind the proxy. With no `proxy`, it takes the proxy away again. */
export function wrapServers(path: string, proxy?: { program: string[]; flags: string[] }): Installed {
  const file = new SettingsFile(path);
  const servers = file.get(["mcpServers"]) ?? {};
  if (!isObject(servers)) throw file.refuse('has something other than an object at "mcpServers"');
  const notes: string[] = [];
  for (const [name, server] of Object.entries(servers)) {
    if (!isObject(server) || typeof server.command !== "string") {
      notes.push(`${name} is not guarded: it is reached by URL. Put \`holdpoint mcp --upstream URL\` in its place.`);
      continue;
    }
    const given = server.args ?? [];
    if (!Array.isArray(given)) throw file.refuse(`has something other than a list at mcpServers.${name}.args`);
    const own = unwrapped([server.command, ...given]);
    const [command, ...args] = proxy ? [...proxy.program, "mcp", `--name=${name}`, ...proxy.flags, "--", ...own] : own;
    if (command === server.command && args.length === 0) continue;
    file.set(["mcpServers", name, "command"], command);
    file.set(["mcpServers", name, "args"], args);
  }
  const next = Object.keys(servers).length === 0 ? "It lists no servers." : "Restart the host.";
  return {
    file: path,
    changed: file.save(),
    notes: proxy ? [...notes, `${next} Run this again after adding a server.`] : [],
  };
}
