import { spawnSync } from "node:child_process";
import { privilegeArguments } from "./reach.ts";

const TRIAL_MS = 30_000;

/** Why this bubblewrap cannot confine anything here, if it cannot. */
export function confinementProblem(bwrap: string): string | undefined {
  const args = [
    ...privilegeArguments(),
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
