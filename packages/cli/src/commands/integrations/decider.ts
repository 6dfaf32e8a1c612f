import { resolve } from "node:path";
import type { Decider } from "#client/open-client";
import { stateDir } from "#client/state";
import { checkUrl } from "#client/transports/locate";
import { HoldpointError } from "#protocol";

export interface DeciderFlags {
  url?: string;
  state?: string;
  local?: boolean;
  policy?: string;
  wait?: string;
}

/** What the flags and the environment say, in a form that holds from any folder and with no environment. */
export function deciderFrom({ url, state, local, policy }: DeciderFlags): Decider {
  if (url && local)
    throw new HoldpointError("invalid_request", "--url names a server and --local asks for none. Give one.");
  const server = local ? undefined : url || process.env.HOLDPOINT_URL;
  if (server) checkUrl(server);
  return { state: state ? resolve(state) : stateDir(), url: server, local, policy: policy && resolve(policy) };
}
