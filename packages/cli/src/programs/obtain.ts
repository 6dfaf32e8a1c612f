import { mkdir, mkdtemp, rename, rm, symlink } from "node:fs/promises";
import { homedir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { HoldpointError, messageOf } from "#protocol";
import { PROGRAMS, type ProgramName } from "./catalogue.ts";
import { type Installer, installersFor } from "./installers.ts";
import { findOnPath, isExecutable } from "./search-path.ts";

export function cacheDir(): string {
  const { HOLDPOINT_CACHE, XDG_CACHE_HOME } = process.env;
  return resolve(HOLDPOINT_CACHE || join(XDG_CACHE_HOME || join(homedir(), ".cache"), "holdpoint"));
}

/** The program that its setting names, or else the one on PATH or in Holdpoint's cache. */
export function findProgram(name: ProgramName): string | undefined {
  const { setting } = PROGRAMS[name];
  const named = process.env[setting];
  if (!named) return findOnPath(name, [process.env.PATH, join(cacheDir(), "bin")].join(delimiter));
  if (isExecutable(named)) return resolve(named);
  throw new HoldpointError(
    "invalid_request",
    `${setting} names ${named}, which is not a program. Correct or unset it.`,
  );
}

/** Finds a program, or installs it into Holdpoint's cache. */
export async function obtainProgram(name: ProgramName): Promise<string> {
  const found = findProgram(name);
  if (found) return found;
  const failures: string[] = [];
  for (const installer of installersFor(name, PROGRAMS[name])) {
    console.error(`Getting ${name} from ${installer.source}, for this first start only…`);
    try {
      return await installIntoCache(name, installer);
    } catch (error) {
      failures.push(`\n  ${installer.source}: ${messageOf(error).trim().split("\n").at(-1)}`);
    }
  }
  const { advice, setting } = PROGRAMS[name];
  throw new HoldpointError(
    "unavailable",
    `${name} is missing. ${advice}, or name it in ${setting}.${failures.join("")}`,
  );
}

/** Everything but executing works without a sandbox, so its absence is only a warning. */
export async function obtainSandbox(): Promise<string | undefined> {
  if (process.platform !== "linux") return undefined;
  return obtainProgram("bwrap").catch((error: unknown) => void console.error(`warning: ${messageOf(error)}`));
}

/** The link appears last and at once, so an interrupted or concurrent install never leaves half a program. */
async function installIntoCache(name: string, { install }: Installer): Promise<string> {
  const linked = join(cacheDir(), "bin", name);
  await mkdir(join(cacheDir(), "bin"), { recursive: true });
  const folder = await mkdtemp(join(cacheDir(), `${name}-`));
  try {
    const program = await install(folder);
    if (!isExecutable(program)) throw new Error(`it did not provide ${name}`);
    await symlink(program, join(folder, "link"));
    await rename(join(folder, "link"), linked);
    return linked;
  } catch (error) {
    await rm(folder, { recursive: true, force: true });
    throw error;
  }
}
