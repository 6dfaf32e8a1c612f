import { readFileSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { basename, join } from "node:path";
import { isSecretPath, type SecretValue, secretsInFile, secretsInVariables } from "#effects";
import {
  buildSettings,
  gitCredentials,
  type Hidden,
  registrySettings,
  SecretFinder,
  systemRegistrySettings,
} from "#sandbox/mask";
import { fileNameFor, parseObject, readText, writeRecord } from "../state.ts";
import { placeholderFor } from "./placeholder.ts";
import { withRemembered } from "./remembered.ts";

const LARGEST_FILE = 2 ** 20;
const MOST_FOLDERS = 20_000;
/** Reading this many folders again at each call costs more than storing what is in them. */
const MOST_READ_AGAIN = 8;

interface ProjectSecrets {
  values: SecretValue[];
  hidden: Hidden[];
  /** The files that hold any, with their text. */
  files: Map<string, string>;
}

const holdsSecrets = (relative: string): boolean =>
  relative.endsWith("/.npmrc") || isSecretPath(`/workspace${relative}`);

/** One process answers a whole session's calls, so this lasts. It holds names only, and is checked at each use. */
const finders = new Map<string, SecretFinder>();

async function secretFilesIn(root: string, state: string): Promise<string[]> {
  const cache = join(state, "cache", `secret-files-${fileNameFor(root)}.json`);
  const stored = (): SecretFinder["known"] =>
    (parseObject(readText(cache) ?? "")?.known ?? {}) as SecretFinder["known"];
  // The folders above a project say nothing about the files in it.
  const finder = finders.get(root) ?? new SecretFinder((path) => holdsSecrets(path.slice(root.length)), stored());
  finders.set(root, finder);
  const found = await finder.find(root, { folders: MOST_FOLDERS });
  if (finder.reads <= MOST_READ_AGAIN) return found;
  finder.reads = 0;
  try {
    writeRecord(cache, { known: finder.known });
  } catch {
    // In a host's own sandbox the state folder is read-only, and the next search only takes longer.
  }
  return found;
}

function textOf(path: string): string | undefined {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    return stats?.isFile() && stats.size <= LARGEST_FILE ? new TextDecoder().decode(readFileSync(path)) : undefined;
  } catch {
    // What this user cannot read, their commands cannot print.
    return undefined;
  }
}

/** The values in the project's secret files, in registries' and git's settings and in credential variables. */
export async function learnSecrets(roots: string[], state: string): Promise<ProjectSecrets> {
  const paths = [
    ...registrySettings(homedir(), process.env),
    ...systemRegistrySettings(process.env),
    ...buildSettings(homedir()),
  ];
  for (const root of roots) paths.unshift(...(await secretFilesIn(root, state)));
  const [values, files]: [SecretValue[], ProjectSecrets["files"]] = [[], new Map()];
  for (const path of paths) {
    const text = textOf(path);
    const own = text && !text.includes("\0") ? secretsInFile(basename(path), text) : [];
    if (text && own.length > 0) files.set(path, text);
    for (const value of own) values.push(value);
  }
  // A development password is often the project's own name, which stands all over its code.
  const own = values.filter(({ value }) => !roots.some((root) => basename(root).toLowerCase() === value.toLowerCase()));
  const all = [...withRemembered(own, roots[0] ?? "", state), ...secretsInVariables(process.env)];
  const masked = [...all, ...gitCredentials(roots, homedir())];
  const hidden = masked.map(({ name, value }) => ({ value, placeholder: placeholderFor(name) }));
  return { files, values: all, hidden };
}
