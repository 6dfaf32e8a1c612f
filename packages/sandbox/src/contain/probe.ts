import { mkdirSync, mkdtempSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "#protocol";
import { removeTree } from "../remove.ts";
import { scrubbed } from "./environment.ts";
import { systemMounts } from "./machine.ts";
import { bwrapArguments, type Features, type Mount } from "./mounts.ts";
import { SetupError, startShell } from "./shell.ts";

/** What a machine offers. `problem` says why there is no sandbox, or else why there is no overlay. */
export type Support =
  { usable: false; problem: string } | { usable: true; bwrap: string; features: Features; problem?: string };

/** Tries each feature for real. `folder` is where overlays will keep their writes. */
export async function probeSandbox(bwrap: string | undefined, folder: string): Promise<Support> {
  if (process.platform !== "linux") {
    return { usable: false, problem: "The sandbox needs Linux. Run the executor on a Linux machine." };
  }
  if (!bwrap) return { usable: false, problem: "bubblewrap is not installed. Install the bubblewrap package." };
  const hardened = (await failureOf(bwrap, true, [])) === undefined;
  const failure = hardened ? undefined : await failureOf(bwrap, false, []);
  if (failure) {
    const next = "It needs unprivileged user namespaces, which a sysctl, AppArmor or a container may forbid.";
    return { usable: false, problem: `bubblewrap cannot make a sandbox here (${failure}). ${next}` };
  }
  const problem = await overlayProblem(bwrap, hardened, folder);
  return { usable: true, bwrap, features: { hardened, overlay: !problem }, problem };
}

async function overlayProblem(bwrap: string, hardened: boolean, folder: string): Promise<string | undefined> {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const trial = mkdtempSync(join(folder, "probe-"));
  const [path, upper, work] = [join(trial, "lower"), join(trial, "upper"), join(trial, "work")] as const;
  for (const made of [path, upper, work]) mkdirSync(made);
  const failure = await failureOf(bwrap, hardened, [{ type: "overlay", path, upper, work }]);
  await removeTree(trial);
  if (!failure) return undefined;
  if (failure.includes("Unknown option")) return "This bubblewrap has no overlays. Install version 0.11 or later.";
  return `An overlay cannot keep its writes in ${folder}. Put the state folder on a local disk or a volume, not on overlayfs or NFS.`;
}

async function failureOf(bwrap: string, hardened: boolean, mounts: Mount[]): Promise<string | undefined> {
  const isolation = { features: { hardened, overlay: false }, gated: false, memoryBytes: 2 ** 20 };
  try {
    const args = bwrapArguments([...systemMounts(""), ...mounts], isolation);
    const shell = await startShell([bwrap, ...args], scrubbed({}, []));
    const exitCode = await shell.run("", { command: "true" }, () => {});
    return exitCode === 0 ? undefined : `a trial ended with exit code ${exitCode}`;
  } catch (error) {
    return error instanceof SetupError ? error.complaint : messageOf(error);
  }
}
