import { execFile } from "node:child_process";

/** A repository's own settings could otherwise make these reads run a program. */
const INERT = ["--no-optional-locks", "-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null"];

/** What git prints, or undefined if it fails or is slow. Only for commands that read no file through a filter. */
export function git(folder: string, args: readonly string[]): Promise<string | undefined> {
  return new Promise((resolve) => {
    const options = { cwd: folder, timeout: 2000, maxBuffer: 32 * 1024 * 1024 };
    execFile("git", [...INERT, ...args], options, (error, stdout) => resolve(error ? undefined : stdout));
  });
}

export async function currentBranch(folder: string): Promise<string | undefined> {
  return (await git(folder, ["symbolic-ref", "--quiet", "--short", "HEAD"]))?.trim() || undefined;
}

/** The branch that a bare `git push` updates, which `push.default=upstream` can make another than the current one. */
export async function pushBranch(folder: string): Promise<string | undefined> {
  const [branch, mode] = await Promise.all([currentBranch(folder), git(folder, ["config", "push.default"])]);
  if (mode?.trim() === "matching") return "*";
  if (!branch || !/^(?:upstream|tracking)/.test(mode ?? "")) return branch;
  return (await git(folder, ["config", `branch.${branch}.merge`]))?.trim().replace(/^refs\/heads\//, "") || branch;
}
