import { existsSync, lstatSync, statSync } from "node:fs";
import { open, readdir, realpath, rename, rm } from "node:fs/promises";
import { dirname, join, resolve, sep } from "node:path";
import { HoldpointError, isoTime } from "#protocol";
import { writePrivate } from "../../state-folder.ts";
import { existingRootSecrets } from "../root-secrets.ts";
import { whileStopped } from "../running.ts";
import { projectAround } from "../workspace.ts";
import { MANIFEST, REPLACED, RESTORING, tar } from "./archive.ts";

/** Made again when they are needed. */
const LEFT_OUT = ["run", "logs", "cache", "standby", "shell", "down", "reserve", RESTORING, REPLACED];
const EXECUTORS_SCRATCH = ["stages", "scratch", "locks"];
const STANDARD_OUTPUT = 1;

/** Writes the state folder to a new file, or with `-` to standard output. Returns the time of the copy. */
export async function backUp(stateDir: string, file: string): Promise<string> {
  await existingRootSecrets(stateDir);
  if (file === "-") {
    if (process.stdout.isTTY)
      throw new HoldpointError("invalid_request", "Name a file, or send the output to a program.");
    return whileStopped(stateDir, () => pack(stateDir, STANDARD_OUTPUT));
  }
  await checkTarget(stateDir, resolve(file));
  return whileStopped(stateDir, async () => {
    const draft = `${file}.unfinished`;
    await rm(draft, { force: true });
    const output = await open(draft, "wx", 0o600);
    try {
      const backedUpAt = await pack(stateDir, output.fd);
      await output.sync();
      await rename(draft, file);
      return backedUpAt;
    } finally {
      await output.close();
      await rm(draft, { force: true });
    }
  });
}

async function checkTarget(stateDir: string, path: string): Promise<void> {
  const refuse = (problem: string): never => {
    throw new HoldpointError("invalid_request", `${path} ${problem}`);
  };
  if (existsSync(path)) refuse("is there already. Name a new file.");
  const folder = await realpath(dirname(path)).catch(() =>
    refuse("is in a folder that does not exist. Check the path."),
  );
  if (`${folder}${sep}`.startsWith(`${await realpath(stateDir)}${sep}`))
    refuse("is in the state folder, and would be lost with it. Name a file elsewhere.");
  const project = await projectAround(folder, stateDir);
  if (project)
    refuse(`is in the project ${project}, where an agent or a commit would get every key. Name a file elsewhere.`);
}

/** A store that was moved to another disk, and linked to, must not go in as a bare link. */
function memberFor(stateDir: string, name: string): string {
  const path = join(stateDir, name);
  if (!lstatSync(path).isSymbolicLink()) return `./${name}`;
  if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) return `./${name}/.`;
  const next = "Put the file itself there, and run this again.";
  throw new HoldpointError(
    "conflict",
    `${path} is a link to no folder, and a backup would hold only the link. ${next}`,
  );
}

async function pack(stateDir: string, to: number): Promise<string> {
  const backedUpAt = isoTime();
  const names = (await readdir(stateDir)).filter((name) => ![...LEFT_OUT, MANIFEST].includes(name));
  const members = [`./${MANIFEST}`, ...names.map((name) => memberFor(stateDir, name))];
  await writePrivate(join(stateDir, MANIFEST), JSON.stringify({ version: 1, backedUpAt }));
  const excluded = EXECUTORS_SCRATCH.map((name) => `--exclude=./executor/*/${name}`);
  const problem = await tar(["-czf", "-", "-C", stateDir, ...excluded, ...members], { to });
  await rm(join(stateDir, MANIFEST));
  if (problem === undefined) return backedUpAt;
  throw new HoldpointError("unavailable", `No backup was made (${problem}). Check that there is room, and try again.`);
}
