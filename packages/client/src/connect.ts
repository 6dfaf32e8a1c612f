import { defaultClassifierSettings } from "#effects";
import { AgentClient } from "./agent-client.ts";
import type { Holdpoint } from "./client.ts";
import { openClient, serverClient } from "./open-client.ts";
import { stateDir } from "./state.ts";
import { ifInProject } from "./surroundings.ts";
import { credentialInEnvironment, hasServer, locateServer } from "./transports/locate.ts";
import { WorkloadCredentials } from "./transports/workload.ts";
import { validateProposal } from "./validate.ts";
import { HoldpointError, type Proposal } from "./wire.ts";

/** What `holdpoint agents add --json` prints can be passed as it is. */
export interface ConnectOptions {
  /** The gateway. By default HOLDPOINT_URL, or else the `holdpoint up` on this machine. */
  httpUrl?: string;
  /** By default HOLDPOINT_TOKEN. */
  token?: string;
  /**
   * In place of a token: the path of an OIDC token, `github-actions`, or a function that gives one. It is exchanged for
   * short-lived credentials, which are renewed by themselves. By default HOLDPOINT_IDENTITY.
   */
  identity?: string | (() => string | Promise<string>);
  /** Use NATS instead of HTTP. It needs `name`, or an identity. */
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
  const { httpUrl, token, identity, natsUrl, name, creds, local, defaults, retrySeconds = 30 } = options;
  const callerFolder = (): string | undefined => {
    // A program that brings its own credentials works in that agent's workspace, wherever its code is kept.
    if (httpUrl || natsUrl || token || identity) return undefined;
    // Every program on this machine shares the local agent. An enrolled one may stand in no project.
    return process.env.HOLDPOINT_URL || credentialInEnvironment() ? ifInProject(process.cwd()) : process.cwd();
  };
  const settings = { defaults, retrySeconds, callerFolder, validate: validateProposal };
  if (local) {
    const policy = local === true ? undefined : local.policy;
    return (await openClient({ state: stateDir(), local: true, policy }, name ?? "sdk", settings)).client;
  }
  const whereabouts = { state: stateDir(), url: httpUrl, token, identity };
  if (!natsUrl) {
    // Only a local server that has run before may be restarting. Any other fault would not pass by retrying.
    if (httpUrl || process.env.HOLDPOINT_URL || !hasServer(whereabouts)) locateServer(whereabouts);
    return serverClient(whereabouts, settings);
  }
  const source = identity ?? (name ? undefined : process.env.HOLDPOINT_IDENTITY);
  const workload = source
    ? new WorkloadCredentials(() => locateServer({ ...whereabouts, identity: source }).url, source)
    : undefined;
  const agent = (await workload?.current())?.name ?? name;
  if (!agent)
    throw new HoldpointError("invalid_request", "Connecting over NATS needs the agent's `name`. Pass it too.");
  const { natsTransport } = await import("./transports/nats.ts");
  const transport = await natsTransport({ natsUrl, name: agent, creds: workload ?? creds ?? undefined });
  return new AgentClient(transport, { ...settings, classifier: defaultClassifierSettings });
}
