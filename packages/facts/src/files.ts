import { lstat, open, readFile, readlink, realpath, stat } from "node:fs/promises";
import { basename, dirname, isAbsolute, join } from "node:path";
import { isGeneratedScript } from "#effects";
import { ifAbsent, ifOutOfReach } from "./absence.ts";
import { recipeOf } from "./makefile.ts";
import { nearestWith } from "./workspace.ts";

const LARGEST_SCRIPT = 64 * 1024;
const LARGEST_FILE = 4 * 1024 * 1024;
const START_BYTES = 2048;
const MOST_LINKS = 40;

/** Stands for the text of a shell script that is too large to read. */
export const TOO_LARGE = Symbol("too large");

/** Undefined where there is no file. A pipe or device is never opened, since reading one could block. */
async function sizeOf(path: string): Promise<number | undefined> {
  const stats = path === "/dev/null" ? undefined : await stat(path).catch(ifAbsent);
  if (!stats || stats.isDirectory()) return undefined;
  if (!stats.isFile()) throw new Error(`${path} is not a regular file`);
  return stats.size;
}

/** A file's text, or undefined where there is none. Throws if it is there and cannot be read. */
export async function readSmallFile(path: string): Promise<string | undefined> {
  const size = await sizeOf(path);
  if (size === undefined) return undefined;
  if (size > LARGEST_FILE) throw new Error(`${path} is larger than ${LARGEST_FILE / 1024 / 1024} MiB`);
  return readFile(path, "utf8");
}

/** What a link holds, or undefined for anything else. Of the paths that may be meant, the first that exists decides. */
async function linkAt(paths: string[]): Promise<string | undefined> {
  for (const path of paths) {
    const stats = await lstat(path).catch((error: unknown) => ifOutOfReach(dirname(path), error));
    if (stats) return stats.isSymbolicLink() ? readlink(path) : undefined;
  }
  return undefined;
}

/**
 * Where a path leads, even if its end does not exist yet or is a link to something that does not. `behind` gives the
 * paths on this machine for one that the action sees, where the two differ.
 */
export async function realPathOf(path: string, behind?: (path: string) => string[], links = 0): Promise<string> {
  // Whatever the error, the walk below meets it again at the entry that causes it.
  const real = behind ? undefined : await realpath(path).catch(() => undefined);
  if (real !== undefined || dirname(path) === path) return real ?? path;
  const parent = await realPathOf(dirname(path), behind, links);
  const entry = join(parent, basename(path));
  const destination = links < MOST_LINKS ? await linkAt(behind?.(entry) ?? [entry]) : undefined;
  if (destination === undefined) return entry;
  return realPathOf(isAbsolute(destination) ? destination : `${parent}/${destination}`, behind, links + 1);
}

async function packageScript(folder: string, name: string): Promise<string | undefined> {
  const root = await nearestWith(folder, "package.json");
  if (root === undefined) return undefined;
  const path = join(root, "package.json");
  const text = (await readSmallFile(path)) ?? "{}";
  try {
    const script: unknown = JSON.parse(text.replace(/^\uFEFF/, "")).scripts?.[name];
    return typeof script === "string" ? script : undefined;
  } catch {
    throw new Error(`${path} is not valid JSON`);
  }
}

async function taskText(place: string, name: string): Promise<string | undefined> {
  if (!/makefile$|\.mk$/i.test(place)) return packageScript(place, name);
  const makefile = await readSmallFile(place);
  return makefile === undefined ? undefined : recipeOf(makefile, name);
}

async function startOf(path: string): Promise<string> {
  const file = await open(path);
  try {
    const { buffer, bytesRead } = await file.read(Buffer.alloc(START_BYTES), 0, START_BYTES, 0);
    return buffer.toString("utf8", 0, bytesRead);
  } finally {
    await file.close();
  }
}

/** A shell takes a file for a binary only by its first line, and skips a NUL after that. */
function isShell(path: string, line: string): boolean {
  if (line.startsWith("#!")) return /\b(?:ba|z|da|k)?sh\b/.test(line);
  return !line.includes("\0") && /(?:\.(?:ba|z)?sh|\/[^./]+)$/.test(path);
}

/** The text of a shell script by its path, a package.json script by FOLDER#NAME, or a recipe by MAKEFILE#TARGET. */
export async function scriptAt(key: string): Promise<string | typeof TOO_LARGE | undefined> {
  const size = await sizeOf(key);
  const hash = key.lastIndexOf("#");
  if (size === undefined) return hash < 0 ? undefined : taskText(key.slice(0, hash), key.slice(hash + 1));
  const start = await startOf(key);
  if (!isShell(key, start.split("\n", 1).join(""))) return undefined;
  if (size <= LARGEST_SCRIPT) return (await readFile(key, "utf8")).replaceAll("\0", "");
  // What a build system wrote is project code, as a binary is.
  return isGeneratedScript(key, start) ? undefined : TOO_LARGE;
}
