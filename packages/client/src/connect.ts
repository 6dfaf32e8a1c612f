import { defaultClassifierSettings } from "#effects";
import { AgentClient } from "./agent-client.ts";
import type { Holdpoint } from "./client.ts";
import { openClient, serverClient } from "./open-client.ts";
import { stateDir } from "./state.ts";
import { ifInProject } from "./surroundings.ts";
import { hasServer, locateServer } from "./transports/locate.ts";
import { validateProposal } from "./validate.ts";
import { HoldpointError, type Proposal } from "./wire.ts";

/** What `holdpoint agents add --json` prints can be passed as it is. */
export interface ConnectOptions {
  /** The gateway. By default HOLDPOINT_URL, or else the `holdpoint up` on this machine. */
  httpUrl?: string;
  /** By default HOLDPOINT_TOKEN. */
  token?: string;
  /** Use NATS instead of HTTP. It needs `name`. */
  natsUrl?: string;
  /** The agent's name. */
  name?: string;
  /** The path of the agent's NATS credentials. */
  creds?: string | null;
  /** Decide in this process, with no server, under the built-in policy or a policy file. Whatever asks is refused. */
  local?: boolean | { policy: string };
  /** Fields for every proposal, such as `session` or `context`. */
  defaults?: Omit<Proposal, "id" | "action">;
  /** How long a request is retried while Holdpoint cannot be reached. 30 by default. */
  retrySeconds?: number;
}

export async function connect(options: ConnectOptions = {}): Promise<Holdpoint> {
  const { httpUrl, token, natsUrl, name, creds, local, defaults, retrySeconds = 30 } = options;
  const callerFolder = (): string | undefined => {
    // A program that brings its own credentials works in that agent's workspace, wherever its code is kept.
    if (httpUrl || natsUrl || token) return undefined;
    // Every program on this machine shares the local agent. An enrolled one may stand in no project.
    return process.env.HOLDPOINT_URL || process.env.HOLDPOINT_TOKEN ? ifInProject(process.cwd()) : process.cwd();
  };
  const settings = { defaults, retrySeconds, callerFolder, validate: validateProposal };
  if (local) {
    const policy = local === true ? undefined : local.policy;
    return (await openClient({ state: stateDir(), local: true, policy }, name ?? "sdk", settings)).client;
  }
  if (!natsUrl) {
    const whereabouts = { state: stateDir(), url: httpUrl, token };
    // Only a local server that has run before may be restarting. Any other fault would not pass by retrying.
    if (httpUrl || process.env.HOLDPOINT_URL || !hasServer(whereabouts)) locateServer(whereabouts);
    return serverClient(whereabouts, settings);
  }
  if (!name) throw new HoldpointError("invalid_request", "Connecting over NATS needs the agent's `name`. Pass it too.");
  const { natsTransport } = await import("./transports/nats.ts");
  const transport = await natsTransport({ natsUrl, name, creds: creds ?? undefined });
  return new AgentClient(transport, { ...settings, classifier: defaultClassifierSettings });
}
