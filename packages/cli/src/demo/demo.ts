import { mkdtemp, realpath, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { quote } from "shlex";
import type { Supervision } from "../local/until-stopped.ts";
import { type Ready, up } from "../local/up.ts";
import { startDemoAgents } from "./agents.ts";
import { createDemoWorkspace } from "./workspace.ts";

/** These only say where programs are. Any other setting could point the demo at a real installation. */
const KEPT_SETTINGS = /^HOLDPOINT_(CACHE|NATS_SERVER|TEMPORAL_CLI|BWRAP)$/;

/** Starts a whole installation on scratch folders, which are removed when it stops. */
export async function demo(port: number, supervision: Supervision): Promise<Ready & { program: string }> {
  const scratch = await realpath(await mkdtemp(join(tmpdir(), "holdpoint-demo-")));
  supervision.add(() => rm(scratch, { recursive: true, force: true }));
  for (const name of Object.keys(process.env)) {
    if (name.startsWith("HOLDPOINT_") && !KEPT_SETTINGS.test(name)) delete process.env[name];
  }
  process.env.HOLDPOINT_DIR = join(scratch, "state");
  const program = `HOLDPOINT_DIR=${quote(process.env.HOLDPOINT_DIR)} holdpoint`;
  process.env.HOLDPOINT_DEMO_PROGRAM = program;
  const workspace = join(scratch, "shop");
  await createDemoWorkspace(workspace);
  const ready = await up({ workspace, port }, supervision);
  supervision.add(await startDemoAgents());
  return { ...ready, program };
}
