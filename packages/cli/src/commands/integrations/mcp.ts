import type { Command } from "commander";
import { secondsFrom } from "#client/hook/options";
import { runProxy } from "#client/mcp/proxy";
import { HoldpointError } from "#protocol";
import { print } from "../../output.ts";
import { type DeciderFlags, deciderFrom } from "./decider.ts";

/** Many clients give a call 60 seconds, and the tool needs some of them. */
const WAIT_SECONDS = 40;

interface Flags extends DeciderFlags {
  upstream?: string;
  header?: string[];
  listen?: string;
  name?: string;
  workspace?: string;
}

function refuse(message: string): never {
  throw new HoldpointError("invalid_request", message);
}

function headerFrom(line: string): [string, string] {
  const [, name = "", value = ""] = /^([\w-]+):(.*)$/.exec(line) ?? refuse("Write --header as `Name: value`.");
  const fill = (_: string, variable: string): string =>
    process.env[variable] ?? refuse(`--header names $${variable}. Set it.`);
  return [name, value.trim().replace(/\$([A-Z_]\w*)/g, fill)];
}

function portFrom(given: string): number {
  return /^\d+$/.test(given) && Number(given) < 65_536
    ? Number(given)
    : refuse("--listen takes a port, or 0 for a free one.");
}

export async function mcp(server: string[], flags: Flags, command: Command): Promise<void> {
  const { upstream, name, workspace, header = [], listen, wait } = flags;
  const options = {
    ...deciderFrom(flags),
    command: server,
    upstream,
    name,
    workspace,
    headers: Object.fromEntries(header.map(headerFrom)),
    listen: listen === undefined ? undefined : portFrom(listen),
    waitSeconds: wait === undefined ? WAIT_SECONDS : secondsFrom(wait),
  };
  const stopped = new Promise((resolve) => {
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(signal, resolve);
  });
  await runProxy(options, stopped, (url) => print(command, { ready: true, url }, () => `ready on ${url}`));
}
