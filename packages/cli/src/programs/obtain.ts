import { spawnSync } from "node:child_process";
import { statSync } from "node:fs";
import { mkdir, mkdtemp, rename, rm, symlink, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { cacheDir, installed, isExecutable } from "#client/search-path";
import { HoldpointError, messageOf } from "#protocol";
import { PROGRAMS, type ProgramName } from "./catalogue.ts";
import { type Installer, installersFor } from "./installers.ts";

const TRIAL_MS = 30_000;
const RETRY_MS = 7 * 86_400_000;

/** Why a program's version will not do, if it will not. */
function versionProblem(name: ProgramName, program: string): string | undefined {
  const { oldest } = PROGRAMS[name];
  if (!oldest) return undefined;
  const { stdout } = spawnSync(program, ["--version"], { encoding: "utf8", timeout: TRIAL_MS });
  const [version, major = 0, minor = 0] = /(\d+)\.(\d+)\S*/.exec(stdout ?? "") ?? [];
  if (!version) return "does not run, or gives no version";
  const isOlder = (Number(major) - oldest[0] || Number(minor) - oldest[1]) < 0;
  return isOlder ? `is version ${version}, and ${oldest.join(".")} or later is needed` : undefined;
}

function badSetting(name: ProgramName, problem: string): HoldpointError {
  const { setting } = PROGRAMS[name];
  const message = `${setting} names ${process.env[setting]}, which ${problem}. Correct or unset it.`;
  return new HoldpointError("invalid_request", message);
}

function namedProgram(name: ProgramName): string | undefined {
  const named = process.env[PROGRAMS[name].setting];
  if (named && !isExecutable(named)) throw badSetting(name, "is not a program");
  return named ? resolve(named) : undefined;
}

/** The program that its setting names, or else the first on PATH or in Holdpoint's cache that is new enough. */
export function findProgram(name: ProgramName): string | undefined {
  const named = namedProgram(name);
  if (!named) return installed(name).find((program) => !versionProblem(name, program));
  const problem = versionProblem(name, named);
  if (problem) throw badSetting(name, problem);
  return named;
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
    `${name} is ${installed(name).length > 0 ? "too old" : "missing"}. ${advice}, or name it in ${setting}.${failures.join("")}`,
  );
}

/** An old bubblewrap is better than none, and AppArmor may let only the system's own make a sandbox. */
export function findSandbox(): string | undefined {
  const works = (bwrap: string): boolean =>
    spawnSync(bwrap, ["--unshare-user", "--ro-bind", "/", "/", "true"], { timeout: TRIAL_MS }).status === 0;
  const all = installed("bwrap");
  const working = all.filter(works);
  return namedProgram("bwrap") ?? working.find((bwrap) => !versionProblem("bwrap", bwrap)) ?? working[0] ?? all[0];
}

/** Everything but executing works without a sandbox, so its absence is only a warning. */
export async function obtainSandbox(): Promise<string | undefined> {
  if (process.platform !== "linux") return undefined;
  // Where an old one works and no newer can be had, not every start should wait for the attempt.
  const attempt = join(cacheDir(), "bwrap.attempted");
  const triedAt = statSync(attempt, { throwIfNoEntry: false })?.mtimeMs ?? 0;
  try {
    const mustMakeDo = Date.now() - triedAt < RETRY_MS && installed("bwrap").length > 0;
    if (!namedProgram("bwrap") && !mustMakeDo) await obtainProgram("bwrap");
  } catch (error) {
    console.error(`warning: ${messageOf(error)}`);
    if (process.env.HOLDPOINT_BWRAP) return undefined;
    await writeFile(attempt, "").catch(() => undefined);
  }
  return findSandbox();
}

/** The link appears last and at once, so an interrupted or concurrent install never leaves half a program. */
async function installIntoCache(name: ProgramName, { install }: Installer): Promise<string> {
  const linked = join(cacheDir(), "bin", name);
  await mkdir(join(cacheDir(), "bin"), { recursive: true });
  const folder = await mkdtemp(join(cacheDir(), `${name}-`));
  try {
    const program = await install(folder);
    if (!isExecutable(program)) throw new Error(`it did not provide ${name}`);
    const problem = versionProblem(name, program);
    if (problem) throw new Error(`its ${name} ${problem}`);
    await symlink(program, join(folder, "link"));
    await rename(join(folder, "link"), linked);
    return linked;
  } catch (error) {
    await rm(folder, { recursive: true, force: true });
    throw error;
  }
}
