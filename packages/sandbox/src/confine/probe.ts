import { spawnSync } from "node:child_process";
import { messageOf } from "#protocol";
import { Namespace } from "../gate/namespace.ts";
import { runHelper } from "../helper.ts";
import { privilegeArguments } from "./reach.ts";

const TRIAL_MS = 30_000;

/** Why this bubblewrap cannot confine anything here, if it cannot. */
export function confinementProblem(bwrap: string, more: string[] = []): string | undefined {
  const args = [
    ...privilegeArguments(),
    ...more,
    "--ro-bind",
    "/",
    "/",
    "--dev",
    "/dev",
    "--tmpfs",
    "/tmp",
    "--chdir",
    "/",
    "/bin/sh",
    "-c",
    ":",
  ];
  const { status, stderr, error } = spawnSync(bwrap, args, {
    encoding: "utf8",
    timeout: TRIAL_MS,
    stdio: ["ignore", "ignore", "pipe"],
  });
  return status === 0 ? undefined : stderr?.trim().split("\n")[0] || error?.message || `it ended with ${status}`;
}

/** What a gate can do here. `problem` says why there can be none, or else what it lacks. */
export async function gateSupport(bwrap: string): Promise<{ usable: boolean; problem?: string }> {
  try {
    const namespace = await Namespace.open(bwrap);
    const [program = "", ...args] = [
      ...namespace.enter,
      bwrap,
      ...privilegeArguments(),
      "--ro-bind",
      "/",
      "/",
      "/bin/sh",
      "-c",
      ":",
    ];
    const { code, stderr } = await runHelper(program, args);
    namespace.close();
    if (code !== 0)
      return { usable: false, problem: `A sandbox cannot join the gate's network namespace (${stderr}).` };
    const lacking =
      "Only ports 80 and 443 can be reached through it. For the others it needs nftables: install that package.";
    return { usable: true, problem: namespace.catchesAll ? undefined : lacking };
  } catch (error) {
    return { usable: false, problem: messageOf(error) };
  }
}
