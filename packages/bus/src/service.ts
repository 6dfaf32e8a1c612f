import type { Logger } from "pino";
import { Bus } from "./bus.ts";
import type { ServiceName } from "./channel.ts";
import { pingCall } from "./channels/line.ts";
import { connectNats } from "./connect.ts";
import { exposeMetrics } from "./monitoring.ts";
import { Keyring } from "./secrets/keyring.ts";
import type { ServiceSecrets } from "./secrets/secrets.ts";
import type { Environment } from "./settings.ts";

/** All that a service is given. It reads no environment and handles no signal by itself. */
export interface ServiceContext {
  bus: Bus;
  keyring: Keyring;
  secrets: ServiceSecrets;
  env: Environment;
  stateDir: string;
}

/** Resolves once the service serves. What it must close later goes on `bus.lifetime`. */
export type StartService = (context: ServiceContext) => Promise<void>;

interface Launch extends Pick<ServiceContext, "secrets" | "env" | "stateDir"> {
  name: ServiceName;
  start: StartService;
  log: Logger;
}

/** Connects a service under its own identity and starts it. Returns a function that stops it. */
export async function launchService({ name, start, log, ...given }: Launch): Promise<() => Promise<void>> {
  const connection = await connectNats(given.env, name, given.secrets.natsCreds);
  const bus = await Bus.over(connection, name, log.child({ service: name }));
  try {
    await start({ ...given, bus, keyring: new Keyring(given.secrets.keys) });
    await exposeMetrics(bus, given.env);
    bus.answer(pingCall, () => bus.serving, name);
    await connection.flush();
  } catch (error) {
    await bus.lifetime.stop();
    throw error;
  }
  return () => bus.lifetime.stop();
}
