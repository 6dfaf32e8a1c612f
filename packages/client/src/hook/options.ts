import { HoldpointError } from "#protocol";
import type { Decider } from "../open-client.ts";
import { readFlags, stateNamedBy } from "./flags.ts";
import { HOSTS, type HostName, isHostName } from "./hosts.ts";

/** After its wait, the hook gives itself this long to answer, and the host gives it a little longer. */
export const GRACE_SECONDS = { hook: 10, host: 15 };

export interface HookOptions extends Decider {
  host: HostName;
  autoApprove: boolean;
  waitSeconds: number;
  /** `install` has set the host up to pass its shell commands through `holdpoint shell`. */
  wrap: boolean;
  /** The bubblewrap that `install` found to work. */
  sandbox?: string;
  /** And a gate works with it. */
  gate?: boolean;
}

export function secondsFrom(given: string): number {
  if (/^\d{1,5}(?:\.\d+)?$/.test(given)) return Number(given);
  throw new HoldpointError("invalid_request", `--wait takes a number of seconds, and "${given}" is not one.`);
}

export function parseHookOptions(args: string[]): HookOptions {
  const flags = readFlags(args);
  const { values, positionals } = flags;
  const [host = ""] = positionals;
  if (!isHostName(host) || positionals.length > 1) {
    throw new HoldpointError("invalid_request", `Name one host: ${Object.keys(HOSTS).join(", ")}.`);
  }
  return {
    host,
    state: stateNamedBy(flags),
    url: values.url,
    policy: values.policy,
    local: Boolean(values.local),
    autoApprove: Boolean(values["auto-approve"]),
    wrap: Boolean(values.wrap),
    sandbox: values.sandbox,
    gate: Boolean(values.gate),
    waitSeconds: values.wait === undefined ? HOSTS[host].waitSeconds : secondsFrom(values.wait),
  };
}

/** The flags that say who decides, for a command line that a host will run with none of our environment. */
export function deciderArguments({ state, url, policy, local }: Decider): string[] {
  const valued = Object.entries({ state, url, policy }).flatMap(([name, value]) => (value ? [`--${name}`, value] : []));
  return local ? [...valued, "--local"] : valued;
}
