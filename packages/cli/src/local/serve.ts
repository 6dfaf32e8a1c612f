import { setTimeout as sleep } from "node:timers/promises";
import { isServing, type ServiceName } from "#bus";
import { obtainSandbox } from "../programs/obtain.ts";
import { stateDir } from "../state-folder.ts";
import { hostService, prepareStreams } from "./host.ts";
import { createLog } from "./log.ts";
import { findRunning } from "./running.ts";
import { holdsShare } from "./shares.ts";
import type { Supervision } from "./until-stopped.ts";

const LOOK_MS = 250;

/** Starts one service, on the servers that the environment names or else on those of a running `up`. */
export async function serve(name: ServiceName, supervision: Supervision): Promise<void> {
  const folder = stateDir();
  const env = { HOLDPOINT_PORT: "7420", ...(await findRunning(folder))?.settings, ...process.env } as NodeJS.ProcessEnv;
  if (name === "executor") env.HOLDPOINT_BWRAP ||= await obtainSandbox();
  const place = { env, stateDir: folder, log: createLog(env) };
  // A service that holds only its share may not shape streams.
  if (!holdsShare(folder)) await prepareStreams(place);
  supervision.add(await hostService(name, place));
  // Audit starts while ClickHouse is down, and its log says so.
  while (!isServing()) await sleep(LOOK_MS, undefined, { ref: false });
}
