import { execFile } from "node:child_process";

/** A repository's own settings could otherwise make these reads run a program. */
const INERT = ["--no-optional-locks", "-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null"];
const GIT_SECONDS = 3;
const NOTHING_THERE = /not a git repository|Not a valid object name HEAD/;

/**
 * What git prints. Undefined where there is no git, folder, repository, commit or such setting; throws if it fails or
 * is slow. Only for commands that read no file through a filter.
 */
export function git(folder: string, args: readonly string[]): Promise<string | undefined> {
  const env = { ...process.env, LC_ALL: "C" };
  const options = { cwd: folder, env, timeout: GIT_SECONDS * 1000, maxBuffer: 64 * 1024 * 1024 };
  return new Promise((resolve, reject) => {
    execFile("git", [...INERT, ...args], options, (error, stdout, stderr) => {
      if (!error) resolve(stdout);
      else if (error.code === "ENOENT" || (error.code === 1 && !stderr) || NOTHING_THERE.test(stderr))
        resolve(undefined);
      else if (error.killed) reject(new Error(`git took more than ${GIT_SECONDS} seconds in ${folder}`));
      else reject(new Error(`git failed in ${folder}: ${stderr.split("\n")[0] || (error.signal ?? error.code)}`));
    });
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
