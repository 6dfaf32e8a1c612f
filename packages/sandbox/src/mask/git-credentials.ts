// Git prints these in `remote -v` and in its errors. It must also send them, so they are hidden but the gate lets them pass.
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { type SecretValue, secretsInGitConfig } from "#effects";
import { outsideGitFolder } from "../git.ts";

const LARGEST_CONFIG = 2 ** 20;

function secretsAt(path: string): SecretValue[] {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    return stats?.isFile() && stats.size <= LARGEST_CONFIG ? secretsInGitConfig(readFileSync(path, "utf8")) : [];
  } catch {
    // What this user cannot read, their commands cannot print.
    return [];
  }
}

/** The credentials in the settings of the repositories at these roots, and in the user's own. */
export function gitCredentials(roots: string[], home: string): SecretValue[] {
  const repositories = roots.map((root) => join(outsideGitFolder(root) ?? join(root, ".git"), "config"));
  return [...repositories, join(home, ".gitconfig"), join(home, ".config/git/config")].flatMap(secretsAt);
}
