import { resolve } from "node:path";
import { parseArgs } from "node:util";
import { HoldpointError } from "#protocol";
import type { Decider } from "../open-client.ts";
import { stateDir } from "../state.ts";
import { HOSTS, type HostName, isHostName } from "./hosts.ts";

/** After its wait, the hook gives itself this long to answer, and the host gives it a little longer. */
export const GRACE_SECONDS = { hook: 10, host: 15 };

export interface HookOptions extends Decider {
  host: HostName;
  autoApprove: boolean;
  waitSeconds: number;
}

export function secondsFrom(given: string): number {
  if (/^\d{1,5}(?:\.\d+)?$/.test(given)) return Number(given);
  throw new HoldpointError("invalid_request", `--wait takes a number of seconds, and "${given}" is not one.`);
}

export function parseHookOptions(args: string[]): HookOptions {
  const [text, flag] = [{ type: "string" }, { type: "boolean" }] as const;
  const options = { state: text, url: text, policy: text, wait: text, local: flag, "auto-approve": flag, json: flag };
  const { values, positionals } = parseArgs({ args, options, allowPositionals: true });
  const [host = ""] = positionals;
  if (!isHostName(host) || positionals.length > 1) {
    throw new HoldpointError("invalid_request", `Name one host: ${Object.keys(HOSTS).join(", ")}.`);
  }
  return {
    host,
    state: values.state ? resolve(values.state) : stateDir(),
    url: values.url,
    policy: values.policy,
    local: values.local,
    autoApprove: values["auto-approve"] ?? false,
    waitSeconds: values.wait === undefined ? HOSTS[host].waitSeconds : secondsFrom(values.wait),
  };
}

/** The flags that say who decides, for a command line that a host will run with none of our environment. */
export function deciderArguments({ state, url, policy, local }: Decider): string[] {
  const valued = Object.entries({ state, url, policy }).flatMap(([name, value]) => (value ? [`--${name}`, value] : []));
  return local ? [...valued, "--local"] : valued;
}
