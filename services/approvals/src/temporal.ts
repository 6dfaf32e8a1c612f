import { NativeConnection, Runtime } from "@temporalio/worker";
import type { Logger } from "pino";
import { z } from "zod";
import { type Environment, fileSetting, readSettings } from "#bus";
import { HoldpointError, messageOf } from "#protocol";

const settingsSchema = z.object({
  HOLDPOINT_TEMPORAL_ADDRESS: z.string(),
  HOLDPOINT_TEMPORAL_NAMESPACE: z.string().default("default"),
  HOLDPOINT_TEMPORAL_API_KEY: z.string().optional(),
  HOLDPOINT_TEMPORAL_TLS: z.stringbool().optional(),
  HOLDPOINT_TEMPORAL_TLS_CA: fileSetting.optional(),
  HOLDPOINT_TEMPORAL_TLS_CERT: fileSetting.optional(),
  HOLDPOINT_TEMPORAL_TLS_KEY: fileSetting.optional(),
});

export interface Temporal {
  connection: NativeConnection;
  namespace: string;
}

export async function connectTemporal(env: Environment, log: Logger): Promise<Temporal> {
  const settings = readSettings(settingsSchema, env);
  const { HOLDPOINT_TEMPORAL_ADDRESS: address, HOLDPOINT_TEMPORAL_API_KEY: apiKey } = settings;
  const { HOLDPOINT_TEMPORAL_TLS_CA: ca, HOLDPOINT_TEMPORAL_TLS_CERT: crt, HOLDPOINT_TEMPORAL_TLS_KEY: key } = settings;
  const useTls = settings.HOLDPOINT_TEMPORAL_TLS ?? Boolean(apiKey || ca || crt);
  const tls = useTls && { serverRootCACertificate: ca, clientCertPair: crt && key && { crt, key } };
  installRuntime(log);
  try {
    const connection = await NativeConnection.connect({ address, apiKey, tls });
    return { connection, namespace: settings.HOLDPOINT_TEMPORAL_NAMESPACE };
  } catch (error) {
    const next = "Check HOLDPOINT_TEMPORAL_ADDRESS, its credentials and TLS settings.";
    throw new HoldpointError("unavailable", `Cannot connect to Temporal at ${address}: ${messageOf(error)}. ${next}`);
  }
}

/** Left to itself, the SDK would take over the process's signals and print to its terminal. */
function installRuntime(log: Logger): void {
  const at =
    (level: "debug" | "info" | "warn") =>
    (message: string, meta?: object): void =>
      log[level](meta, message);
  const logger = {
    log: () => {},
    trace: () => {},
    debug: at("debug"),
    info: at("debug"),
    warn: at("info"),
    error: at("warn"),
  };
  Runtime.install({
    logger,
    shutdownSignals: [],
    telemetryOptions: { logging: { filter: { core: "WARN" }, forward: {} } },
  });
}
