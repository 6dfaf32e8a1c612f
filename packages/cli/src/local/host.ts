import type { Logger } from "pino";
import {
  connectNats,
  type Environment,
  explainOutage,
  isMissingStream,
  launchService,
  provision,
  type ServiceName,
  type StartService,
} from "#bus";
import { HoldpointError } from "#protocol";
import { loadShare } from "./shares.ts";

/** Loaded on demand, so that one service does not pay for another's libraries. */
const LOADERS: Record<ServiceName, () => Promise<{ start: StartService }>> = {
  policy: () => import("#services/policy"),
  classifier: () => import("#services/classifier"),
  approvals: () => import("#services/approvals"),
  executor: () => import("#services/executor"),
  audit: () => import("#services/audit"),
  chat: () => import("#services/chat"),
  gateway: () => import("#services/gateway"),
};

interface Place {
  env: Environment;
  stateDir: string;
  log: Logger;
}

export async function prepareStreams({ env, stateDir, log }: Place): Promise<void> {
  const connection = await connectNats(env, "setup", (await loadShare(stateDir, "setup")).natsCreds);
  if (!connection.info?.auth_required) {
    log.warn("This NATS server asks for no credentials, so any local process can speak as any agent or service.");
  }
  await provision(connection, env).finally(() => connection.close());
}

/** Returns a function that stops the service. */
export async function hostService(name: ServiceName, { env, stateDir, log }: Place): Promise<() => Promise<void>> {
  const secrets = await loadShare(stateDir, name);
  const { start } = await LOADERS[name]();
  return launchService({ env, stateDir, log, name, start, secrets }).catch((error: unknown) => {
    if (!isMissingStream(error)) throw explainOutage(error);
    throw new HoldpointError("unavailable", "NATS lacks a stream of this version. Run `holdpoint setup streams`.");
  });
}
