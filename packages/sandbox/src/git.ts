import { readdirSync, readFileSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { isWithin } from "#protocol";
import { type HelperOptions, type HelperResult, runHelper } from "./helper.ts";
import { resolved, statIfThere } from "./paths.ts";

/** Beyond this many paths, reading the whole listing is quicker than searching it for each. */
const MOST_SEARCHES = 20;
const MOST_LISTINGS_KEPT = 16;

const listings = new Map<string, { stamp: string; listing: Promise<Buffer> }>();

/** Git outside the sandbox. Only commands that start no hook or filter go through here. */
export function git(workspace: string, args: string[], options: HelperOptions = {}): Promise<HelperResult> {
  const { PATH, HOME, XDG_CONFIG_HOME } = process.env;
  const env = { PATH, HOME, XDG_CONFIG_HOME, GIT_OPTIONAL_LOCKS: "0", GIT_ALLOW_PROTOCOL: "none", ...options.env };
  return runHelper("git", ["-C", workspace, "-c", "core.fsmonitor=false", ...args], { ...options, env });
}

export function isRepository(workspace: string): boolean {
  return statIfThere(join(workspace, ".git")) !== undefined;
}

function records(output: Buffer): string[] {
  return output.toString().split("\0").filter(Boolean);
}

/** The index as `git ls-files` lists it. Git replaces the index whole, so a listing holds until that file changes. */
export function indexListing(workspace: string): Promise<Buffer> {
  if (!isRepository(workspace)) return Promise.resolve(Buffer.alloc(0));
  const index = statIfThere(join(workspace, ".git/index"));
  const stamp = index && `${index.ino} ${index.size} ${index.ctimeMs}`;
  const known = listings.get(workspace);
  if (known && known.stamp === stamp) return known.listing;
  const listing = git(workspace, ["ls-files", "--stage", "-z"]).then(({ code, stdout }) => {
    if (code !== 0) listings.delete(workspace);
    return stdout;
  });
  if (listings.size >= MOST_LISTINGS_KEPT) listings.clear();
  if (stamp) listings.set(workspace, { stamp, listing });
  return listing;
}

/** The blob id of each of these relative paths that the index holds. */
export async function trackedBlobs(workspace: string, paths: string[]): Promise<Map<string, string>> {
  if (paths.length === 0) return new Map();
  const listing = await indexListing(workspace);
  const search = (path: string): string[] => {
    const at = listing.indexOf(`\t${path}\0`);
    return at < 0 ? [] : [listing.toString("utf8", listing.lastIndexOf(0, at) + 1, listing.indexOf(0, at))];
  };
  const lines = paths.length > MOST_SEARCHES ? records(listing) : paths.flatMap(search);
  return new Map(lines.map((line) => [line.slice(line.indexOf("\t") + 1), line.split(" ", 2)[1] ?? ""]));
}

/** Which of these objects the repository has. When git fails, none. */
export async function storedObjects(workspace: string, ids: string[]): Promise<Set<string>> {
  if (ids.length === 0 || !isRepository(workspace)) return new Set();
  const input = Buffer.from(`${ids.join("\n")}\n`);
  const { stdout } = await git(workspace, ["cat-file", "--batch-check=%(objectname)"], { input });
  return new Set(stdout.toString().split("\n"));
}

/** The repository's other working trees, wherever they lie. */
export function worktreesOf(workspace: string): string[] {
  const common = outsideGitFolder(workspace) ?? join(workspace, ".git");
  const list = join(common, "worktrees");
  const links = statIfThere(list)?.isDirectory() ? readdirSync(list).map((name) => join(list, name, "gitdir")) : [];
  const named = links
    .filter((link) => statIfThere(link)?.isFile())
    .map((link) => resolve(dirname(link), readFileSync(link, "utf8").trim()));
  const trees = [...named, common].filter((path) => basename(path) === ".git" && statIfThere(path));
  return trees.flatMap((path) => resolved(dirname(path)) ?? []).filter((tree) => tree !== workspace);
}

/** Which of these relative paths the workspace's ignore rules cover. When git fails, none. */
export async function ignoredPaths(workspace: string, paths: string[]): Promise<Set<string>> {
  if (paths.length === 0 || !isRepository(workspace)) return new Set();
  const input = Buffer.from(paths.map((path) => `./${path}\0`).join(""));
  const { stdout } = await git(workspace, ["check-ignore", "--no-index", "--stdin", "-z"], { input });
  return new Set(records(stdout).map((path) => path.slice(2)));
}

/** Where a linked worktree keeps its repository, if that lies outside it. */
export function outsideGitFolder(workspace: string): string | undefined {
  const link = join(workspace, ".git");
  if (!statIfThere(link)?.isFile()) return undefined;
  try {
    const own = resolve(workspace, readFileSync(link, "utf8").replace("gitdir:", "").trim());
    // The repository must name this worktree too, or a file in the workspace could open any folder.
    const named = resolve(own, readFileSync(join(own, "gitdir"), "utf8").trim());
    const common = resolved(dirname(dirname(own)));
    const genuine = resolved(named) === link && resolved(own)?.startsWith(`${common}/worktrees/`);
    return common && genuine && !isWithin(common, workspace) ? common : undefined;
  } catch {
    return undefined;
  }
}
