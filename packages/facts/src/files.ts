import { readFile, readlink, realpath, stat } from "node:fs/promises";
import { basename, dirname, isAbsolute, join } from "node:path";
import { recipeOf } from "./makefile.ts";
import { nearestWith } from "./workspace.ts";

const LARGEST_SCRIPT = 64 * 1024;
const MOST_LINKS = 40;

/** A small regular file's text. A pipe or device is never opened, since reading one could block. */
export async function readSmallFile(path: string, largest = 1024 * 1024): Promise<string | undefined> {
  try {
    const stats = await stat(path);
    return stats.isFile() && stats.size <= largest ? await readFile(path, "utf8") : undefined;
  } catch {
    return undefined;
  }
}

/** Where a path leads, even if its end does not exist yet or is a link to something that does not. */
export async function realPathOf(path: string, links = 0): Promise<string> {
  const real = await realpath(path).catch(() => undefined);
  if (real !== undefined || dirname(path) === path) return real ?? path;
  const parent = await realPathOf(dirname(path), links);
  const entry = join(parent, basename(path));
  const destination = links < MOST_LINKS ? await readlink(entry).catch(() => undefined) : undefined;
  if (destination === undefined) return entry;
  return realPathOf(isAbsolute(destination) ? destination : `${parent}/${destination}`, links + 1);
}

async function packageScript(folder: string, name: string): Promise<string | undefined> {
  const root = await nearestWith(folder, "package.json");
  const text = root === undefined ? undefined : await readSmallFile(join(root, "package.json"));
  try {
    const script: unknown = JSON.parse(text?.replace(/^\uFEFF/, "") ?? "{}").scripts?.[name];
    return typeof script === "string" ? script : undefined;
  } catch {
    return undefined;
  }
}

async function taskText(place: string, name: string): Promise<string | undefined> {
  if (!/makefile$|\.mk$/i.test(place)) return packageScript(place, name);
  const makefile = await readSmallFile(place, LARGEST_SCRIPT);
  return makefile === undefined ? undefined : recipeOf(makefile, name);
}

/** The text of a shell script by its path, a package.json script by FOLDER#NAME, or a recipe by MAKEFILE#TARGET. */
export async function scriptAt(key: string): Promise<string | undefined> {
  const text = await readSmallFile(key, LARGEST_SCRIPT);
  const hash = key.lastIndexOf("#");
  if (text === undefined) return hash < 0 ? undefined : taskText(key.slice(0, hash), key.slice(hash + 1));
  const isShell = text.startsWith("#!")
    ? /^#!.*\b(?:ba|z|da|k)?sh\b/.test(text)
    : /(?:\.(?:ba|z)?sh|\/[^./]+)$/.test(key);
  return isShell && !text.includes("\0") ? text : undefined;
}
