import { resolve } from "node:path";
import { HoldpointError } from "#protocol";
import type { Decider } from "../open-client.ts";
import { stateDir } from "../state.ts";
import { HOSTS, type HostName, isHostName } from "./hosts.ts";

/** After its wait, the hook gives itself this long to answer, and the host gives it a little longer. */
export const GRACE_SECONDS = { hook: 10, host: 15 };

const VALUED = ["--state", "--url", "--policy", "--wait"];
const SWITCHES = ["--local", "--auto-approve", "--json"];

export interface HookOptions extends Decider {
  host: HostName;
  autoApprove: boolean;
  waitSeconds: number;
}

export function secondsFrom(given: string): number {
  if (/^\d{1,5}(?:\.\d+)?$/.test(given)) return Number(given);
  throw new HoldpointError("invalid_request", `--wait takes a number of seconds, and "${given}" is not one.`);
}

/** Node's `parseArgs` takes a tenth of the time that the hook has. */
function readFlags(args: string[]): { values: Record<string, string | undefined>; positionals: string[] } {
  const read: ReturnType<typeof readFlags> = { values: {}, positionals: [] };
  const rest = [...args];
  for (let arg = rest.shift(); arg !== undefined; arg = rest.shift()) {
    if (!arg.startsWith("-")) {
      read.positionals.push(arg);
      continue;
    }
    const [name = "", ...attached] = arg.split("=");
    const value = VALUED.includes(name) ? attached.join("=") || rest.shift() : SWITCHES.includes(arg) && "on";
    if (!value)
      throw new HoldpointError("invalid_request", `${name} is not an option, or lacks its value. See --help.`);
    read.values[name.slice(2)] = value;
  }
  return read;
}

export function parseHookOptions(args: string[]): HookOptions {
  const { values, positionals } = readFlags(args);
  const [host = ""] = positionals;
  if (!isHostName(host) || positionals.length > 1) {
    throw new HoldpointError("invalid_request", `Name one host: ${Object.keys(HOSTS).join(", ")}.`);
  }
  return {
    host,
    state: values.state ? resolve(values.state) : stateDir(),
    url: values.url,
    policy: values.policy,
    local: Boolean(values.local),
    autoApprove: Boolean(values["auto-approve"]),
    waitSeconds: values.wait === undefined ? HOSTS[host].waitSeconds : secondsFrom(values.wait),
  };
}

/** The flags that say who decides, for a command line that a host will run with none of our environment. */
export function deciderArguments({ state, url, policy, local }: Decider): string[] {
  const valued = Object.entries({ state, url, policy }).flatMap(([name, value]) => (value ? [`--${name}`, value] : []));
  return local ? [...valued, "--local"] : valued;
}
