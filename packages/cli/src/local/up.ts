import { mkdir } from "node:fs/promises";
import { resolve } from "node:path";
import { z } from "zod";
import { lackOfSpace, publicNatsUrl, type RootSecrets, readSettings, SERVICES } from "#bus";
import { HoldpointError, type Stop } from "#protocol";
import { obtainProgram, obtainSandbox } from "../programs/obtain.ts";
import { localLink } from "../sign-in-link.ts";
import { stateDir } from "../state-folder.ts";
import { hostService, prepareStreams, stopsOnceCompared } from "./host.ts";
import { createLog } from "./log.ts";
import { freePort, holdPort, LOOPBACK, tryPort } from "./ports.ts";
import { loadRootSecrets } from "./root-secrets.ts";
import { claimStateFolder } from "./running.ts";
import { natsPlan, temporalPlan } from "./server-plans.ts";
import { ServerProcess } from "./server-process.ts";
import type { Supervision } from "./until-stopped.ts";
import { namedWorkspace, surroundingWorkspace } from "./workspace.ts";

const portSetting = z.object({ HOLDPOINT_PORT: z.coerce.number().int().min(0).max(65_535).default(7420) });

export interface UpOptions {
  policy?: string;
  workspace?: string;
  /** The workspace is only for trying things out. */
  scratch?: boolean;
  port?: number;
}

export interface Ready {
  status: "ready";
  httpUrl: string;
  consoleUrl?: string;
  natsUrl: string;
  temporalAddress: string;
  workspace?: string;
  policy?: string;
  stateDir: string;
  /** The emergency stops and pauses in force. */
  stops: Stop[];
}

/** Starts the local servers that are needed, and every service in this process. */
export async function up(options: UpOptions, supervision: Supervision): Promise<Ready> {
  const folder = stateDir();
  await mkdir(folder, { recursive: true, mode: 0o700 });
  const lack = lackOfSpace(folder, "Free some space, and start it again.");
  if (lack) throw lack;
  const announce = await claimStateFolder(folder);
  const port = options.port ?? readSettings(portSetting, process.env).HOLDPOINT_PORT;
  const chosen = await chooseSettings(options, port, folder);
  // The gateway starts last, many seconds after its port was chosen.
  const releasePort = await holdPort(Number(chosen.HOLDPOINT_PORT));
  const root = await loadRootSecrets(folder);
  const addresses = await startServers(root, folder, port === 0 ? 0 : Number(chosen.HOLDPOINT_PORT), supervision);
  const settings = defined({ ...chosen, ...addresses, HOLDPOINT_BWRAP: await obtainSandbox() });
  // On its own NATS, `up` is the whole fleet, so naming no policy chooses the default.
  const env: NodeJS.ProcessEnv = {
    ...process.env,
    ...settings,
    HOLDPOINT_DATA_FOLDER: folder,
    HOLDPOINT_SOLE_REPLICA: addresses.HOLDPOINT_NATS_URL && "true",
  };
  const installation = { env, stateDir: folder, log: createLog(env, folder) };

  await prepareStreams(installation);
  // The policy service starts first and stops last: the others need its policy, and report to it.
  supervision.add(await hostService("policy", installation));
  const stops: (() => Promise<void>)[] = [];
  supervision.add(() => Promise.all(stops.map((stop) => stop())));
  // In turn, or loading one's native library would stall another's first requests past their deadlines.
  for (const name of SERVICES) {
    if (name === "gateway") await releasePort?.();
    if (name !== "policy") stops.push(await hostService(name, installation));
  }

  const inForce = await stopsOnceCompared(installation);

  const httpUrl = `http://${LOOPBACK}:${settings.HOLDPOINT_PORT}`;
  await announce({ httpUrl, settings });
  return {
    status: "ready",
    httpUrl,
    // There is none where the local approver and operator have both been revoked.
    consoleUrl: (await localLink().catch(() => undefined))?.url,
    natsUrl: publicNatsUrl(env),
    temporalAddress: env.HOLDPOINT_TEMPORAL_ADDRESS ?? "",
    workspace: settings.HOLDPOINT_WORKSPACE,
    policy: settings.HOLDPOINT_POLICY,
    stateDir: folder,
    stops: inForce,
  };
}

type Settings = Record<string, string | undefined>;

function defined(settings: Settings): Record<string, string> {
  return Object.fromEntries(Object.entries(settings).flatMap(([name, value]) => (value ? [[name, value]] : [])));
}

async function chooseSettings(options: UpOptions, wanted: number, folder: string): Promise<Settings> {
  const policy = options.policy ?? process.env.HOLDPOINT_POLICY;
  const workspace = options.workspace ?? process.env.HOLDPOINT_WORKSPACE;
  const port = wanted === 0 ? await freePort() : await tryPort(wanted);
  if (!port)
    throw new HoldpointError("conflict", `Port ${wanted} is in use. Choose another with --port, or 0 for any.`);
  return {
    HOLDPOINT_POLICY: policy && resolve(policy),
    HOLDPOINT_WORKSPACE: workspace ? await namedWorkspace(workspace, folder) : await surroundingWorkspace(folder),
    HOLDPOINT_PLAYGROUND: String(options.scratch ?? false),
    HOLDPOINT_PORT: String(port),
  };
}

/** NATS and Temporal take the two ports after the gateway's where they can, so that agents find them again. */
async function startServers(
  root: RootSecrets,
  folder: string,
  base: number,
  supervision: Supervision,
): Promise<Settings> {
  const startServer = async (name: "nats-server" | "temporal", offset: number): Promise<string> => {
    const program = await obtainProgram(name);
    const port = (base > 0 && (await tryPort(base + offset))) || (await freePort());
    const placement = { program, stateDir: folder, port };
    const plan = name === "temporal" ? await temporalPlan(placement) : await natsPlan(placement, root.nats);
    const server = new ServerProcess(plan, supervision.fail);
    supervision.add(() => server.stop());
    await server.start();
    return `${LOOPBACK}:${port}`;
  };
  const [nats, temporal] = await Promise.all([
    process.env.HOLDPOINT_NATS_URL ? undefined : startServer("nats-server", 1),
    process.env.HOLDPOINT_TEMPORAL_ADDRESS ? undefined : startServer("temporal", 2),
  ]);
  return { HOLDPOINT_NATS_URL: nats && `nats://${nats}`, HOLDPOINT_TEMPORAL_ADDRESS: temporal };
}
