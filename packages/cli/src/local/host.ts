import type { Logger } from "pino";
import {
  connectNats,
  type Environment,
  launchService,
  mintUser,
  provision,
  type RootSecrets,
  type ServiceName,
  type StartService,
  secretsFor,
} from "#bus";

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

export interface Installation {
  root: RootSecrets;
  env: Environment;
  stateDir: string;
  log: Logger;
}

export async function prepareStreams({ root, env, log }: Installation): Promise<void> {
  const connection = await connectNats(env, "setup", (await mintUser(root.nats.account, "setup")).creds);
  if (!connection.info?.auth_required) {
    log.warn("This NATS server asks for no credentials, so any local process can speak as any agent or service.");
  }
  await provision(connection, env).finally(() => connection.close());
}

/** Returns a function that stops the service. */
export async function hostService(name: ServiceName, { root, ...given }: Installation): Promise<() => Promise<void>> {
  const { start } = await LOADERS[name]();
  return launchService({ ...given, name, start, secrets: await secretsFor(root, name) });
}
