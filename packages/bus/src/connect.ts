import {
  type Authenticator,
  connect,
  credsAuthenticator,
  type NatsConnection,
  type NodeConnectionOptions,
  type ServerInfo,
} from "@nats-io/transport-node";
import { z } from "zod";
import { HoldpointError, isLoopback, messageOf } from "#protocol";
import { type ServiceName, serviceInbox } from "./channel.ts";
import { type Environment, fileSetting, readSettings } from "./settings.ts";

const CONNECT_ATTEMPTS = 3;
const SLOW_HANDSHAKE_MS = 1500;

const natsUrls = z
  .string()
  .transform((text) => text.split(",").map((url) => (url.includes("://") ? url.trim() : `nats://${url.trim()}`)))
  .refine((urls) => urls.every((url) => URL.canParse(url)), "use URLs such as nats://host:4222, with commas between")
  .transform((urls) => urls.map((url) => new URL(url)));

const natsSettings = z.object({
  HOLDPOINT_NATS_URL: natsUrls,
  HOLDPOINT_NATS_PUBLIC_URL: natsUrls.optional(),
  HOLDPOINT_NATS_CREDS: fileSetting.optional(),
  HOLDPOINT_NATS_TLS_CA: fileSetting.optional(),
  HOLDPOINT_NATS_TLS_CERT: fileSetting.optional(),
  HOLDPOINT_NATS_TLS_KEY: fileSetting.optional(),
});
type NatsSettings = z.output<typeof natsSettings>;

/** Where agents reach NATS. */
export function publicNatsUrl(env: Environment): string {
  const settings = readSettings(natsSettings, env);
  return withoutCredentials(settings.HOLDPOINT_NATS_PUBLIC_URL ?? settings.HOLDPOINT_NATS_URL);
}

function withoutCredentials(urls: URL[]): string {
  return urls.map((url) => `${url.protocol}//${url.host}`).join(",");
}

/** Whether the server was given credentials of its own, and so does not know the ones that Holdpoint mints. */
export function usesForeignCredentials(env: Environment): boolean {
  return foreignCredentials(readSettings(natsSettings, env)) !== undefined;
}

function foreignCredentials(settings: NatsSettings): NodeConnectionOptions | undefined {
  if (settings.HOLDPOINT_NATS_CREDS) return { authenticator: credsAuthenticator(settings.HOLDPOINT_NATS_CREDS) };
  const url = settings.HOLDPOINT_NATS_URL.find(({ username }) => username);
  if (!url) return undefined;
  const user = decodeURIComponent(url.username);
  return url.password ? { user, pass: decodeURIComponent(url.password) } : { token: user };
}

/** A server that asks for no credentials would refuse ours for their length. */
function whenChallenged(creds: string): Authenticator {
  const authenticate = credsAuthenticator(Buffer.from(creds));
  return (nonce) => (nonce ? authenticate(nonce) : undefined);
}

function tlsOptions(settings: NatsSettings): NodeConnectionOptions {
  const files = {
    ca: settings.HOLDPOINT_NATS_TLS_CA?.toString(),
    cert: settings.HOLDPOINT_NATS_TLS_CERT?.toString(),
    key: settings.HOLDPOINT_NATS_TLS_KEY?.toString(),
  };
  const wanted = files.ca || files.cert || settings.HOLDPOINT_NATS_URL.some((url) => url.protocol === "tls:");
  return wanted ? { tls: files } : {};
}

export async function connectNats(
  env: Environment,
  name: ServiceName | "setup",
  creds: string,
): Promise<NatsConnection> {
  const settings = readSettings(natsSettings, env);
  const address = withoutCredentials(settings.HOLDPOINT_NATS_URL);
  const connection = await connectPatiently({
    servers: settings.HOLDPOINT_NATS_URL.map((url) => url.host),
    name: `holdpoint-${name}`,
    inboxPrefix: serviceInbox(name),
    timeout: 10_000,
    maxReconnectAttempts: -1,
    reconnectTimeWait: 250,
    // A server whose configuration is being changed can refuse credentials for a while. The default gives up for good.
    ignoreAuthErrorAbort: true,
    // A server that has frozen keeps its connections open. The default would wait minutes before trying another.
    pingInterval: 2000,
    maxPingOut: 3,
    noAsyncTraces: true,
    ...(foreignCredentials(settings) ?? { authenticator: whenChallenged(creds) }),
    ...tlsOptions(settings),
  }).catch((error: unknown) => {
    const cause = `Cannot connect to NATS at ${address}: ${messageOf(error)}.`;
    throw new HoldpointError("unavailable", `${cause} Check HOLDPOINT_NATS_URL, its credentials and TLS settings.`);
  });
  const problem = unfitness(connection.info, settings.HOLDPOINT_NATS_URL);
  if (problem === undefined) return connection;
  await connection.close();
  throw new HoldpointError("unavailable", `The NATS server at ${address} ${problem}`);
}

/**
 * The server gives a handshake two seconds, and loading another service's native library can stall this process for
 * longer. So a slow failure is tried again, while a prompt refusal is final.
 */
async function connectPatiently(options: NodeConnectionOptions): Promise<NatsConnection> {
  for (let attempt = 1; ; attempt++) {
    const began = Date.now();
    try {
      return await connect(options);
    } catch (error) {
      if (attempt === CONNECT_ATTEMPTS || Date.now() - began < SLOW_HANDSHAKE_MS) throw error;
    }
  }
}

export function unfitness(info: ServerInfo | undefined, urls: URL[]): string | undefined {
  if (!info?.jetstream) return "has no JetStream. Start it with --jetstream.";
  if (info.max_payload < 1024 * 1024) return "limits messages to under 1 MB. Raise its max_payload.";
  if (/^2\.\d\./.test(info.version)) {
    return `is version ${info.version}, which cannot sync its writes: a power cut would lose stops, and could run an action twice. Upgrade it to 2.10 or later.`;
  }
  if (!info.auth_required && !urls.every((url) => isLoopback(url.hostname))) {
    return "asks for no credentials, so anyone could speak as any agent. Configure it with `holdpoint nats-config`.";
  }
  return undefined;
}
