// What a run has written, told by the files' times. The tools run in a sandbox, where they can enter folders that an
// action has shut, and where a link that another action swaps in leads to nothing that they could delete.
import { dirname } from "node:path";
import { FLOOR_BYTES, freeBytes, SMALL_BYTES } from "../free-space.ts";
import { runHelper } from "../helper.ts";

export interface NewFiles {
  bwrap: string;
  folder: string;
  since: number;
}

/** Names are bytes, so each is one character here. */
async function inside({ bwrap, folder }: NewFiles, command: string[], input?: string): Promise<string> {
  const sandbox = ["--unshare-user", "--cap-add", "CAP_DAC_OVERRIDE", "--ro-bind", "/", "/", "--bind", folder, folder];
  const options = {
    env: { PATH: `/usr/bin:/bin:${process.env.PATH ?? ""}` },
    input: Buffer.from(input ?? "", "latin1"),
  };
  return (await runHelper(bwrap, [...sandbox, "--chdir", folder, ...command], options)).stdout.toString("latin1");
}

function find(files: NewFiles, ...expression: string[]): Promise<string> {
  return inside(files, ["find", ".", "-newerct", `@${files.since / 1000}`, ...expression]);
}

/** The space that they take. A file with several names counts once. */
export async function sizeOf(files: NewFiles): Promise<number> {
  const lines = new Set((await find(files, "-printf", "%b %i\\n")).split("\n"));
  return [...lines].reduce((sum, line) => sum + 512 * (Number.parseInt(line, 10) || 0), 0);
}

/** Those that were made since, and not merely changed. */
async function born(files: NewFiles, ...tests: string[]): Promise<string[]> {
  const entries = await find(files, ...tests, "-exec", "stat", "--printf", "%.3W %n\\0", "{}", "+");
  return entries
    .split("\0")
    .flatMap((entry) => (Number.parseFloat(entry) * 1000 >= files.since ? entry.slice(entry.indexOf(" ") + 1) : []));
}

/**
 * Clears the folder that an agent's runs share, after one has taken too much. `freed` is what its overlay has given back.
 * Other runs may have made some of the files, so none goes unless this folder was the cause.
 */
export async function removeNewFiles(files: NewFiles, freed: number): Promise<void> {
  const isBelow = (floor: number): boolean => freeBytes(files.folder) < floor;
  const harmless = isBelow(FLOOR_BYTES) ? SMALL_BYTES : Math.max(freed, SMALL_BYTES);
  if ((await sizeOf(files)) <= harmless && !isBelow(FLOOR_BYTES / 2)) return;
  // A new folder goes whole, since half a clone or package passes for a whole one. One with no file of its own may be a mount point.
  const folders = new Set(await born(files, "-type", "d", "-path", "./*/*"));
  const doomed = (await born(files, "-type", "f", "-size", "+0")).map((path) =>
    folders.has(dirname(path)) ? dirname(path) : path,
  );
  await inside(files, ["xargs", "-0", "rm", "-rf", "--"], [...new Set(doomed)].join("\0"));
  // What is left to take the room is an older file that has grown.
  if (isBelow(FLOOR_BYTES)) await find(files, "-type", "f", "-size", `+${SMALL_BYTES}c`, "-delete");
}
