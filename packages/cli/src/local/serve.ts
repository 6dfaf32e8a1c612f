import type { ServiceName } from "#bus";
import { obtainSandbox } from "../programs/obtain.ts";
import { stateDir } from "../state-folder.ts";
import { hostService, prepareStreams } from "./host.ts";
import { createLog } from "./log.ts";
import { loadRootSecrets } from "./root-secrets.ts";
import { findRunning } from "./running.ts";
import type { Supervision } from "./until-stopped.ts";

/** Starts one service, on the servers that the environment names or else on those of a running `up`. */
export async function serve(name: ServiceName, supervision: Supervision): Promise<void> {
  const folder = stateDir();
  const env = { HOLDPOINT_PORT: "7420", ...(await findRunning(folder))?.settings, ...process.env } as NodeJS.ProcessEnv;
  if (name === "executor") env.HOLDPOINT_BWRAP ||= await obtainSandbox();
  const installation = { root: await loadRootSecrets(folder), env, stateDir: folder, log: createLog(env) };
  await prepareStreams(installation);
  supervision.add(await hostService(name, installation));
}
