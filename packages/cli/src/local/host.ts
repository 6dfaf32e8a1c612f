import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import {
  Bus,
  connectNats,
  type Environment,
  explainOutage,
  isCompared,
  isMissingStream,
  isServing,
  launchService,
  provision,
  type ServiceName,
  type StartService,
  stopsBucket,
} from "#bus";
import { HoldpointError, type Stop } from "#protocol";
import { loadShare } from "./shares.ts";

const COMPARISON_MS = 60_000;
const LOOK_MS = 50;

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

/** Waits until the policy service has compared the stores, since that may stop everything. */
export async function stopsOnceCompared({ env, stateDir, log }: Place): Promise<Stop[]> {
  const connection = await connectNats(env, "policy", (await loadShare(stateDir, "policy")).natsCreds);
  const bus = await Bus.over(connection, "policy", log);
  try {
    const giveUp = Date.now() + COMPARISON_MS;
    while (!(await isCompared(bus))) {
      // A ClickHouse server that is down can hold it up for any time.
      if (!isServing() || Date.now() > giveUp) {
        log.warn("Nothing is decided until NATS has been compared with the audit record, which goes on meanwhile.");
        break;
      }
      await sleep(LOOK_MS);
    }
    return (await (await bus.store(stopsBucket)).values()).flat();
  } finally {
    await bus.lifetime.stop();
  }
}
