// Downloaded packages outside ~/.cache and ~/.npm. An agent's downloads last, and never change the machine's own.
import { appendFileSync, chmodSync, mkdirSync, readdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { atHome, isWithin } from "#protocol";
import { pace } from "../pace.ts";
import { resolved, statIfThere } from "../paths.ts";
import { removeTree } from "../remove.ts";
import type { Variables } from "./environment.ts";
import { type Mount, mountOf } from "./mounts.ts";

/** From the home folder. They hold only packages, so what the machine has in them is shown too. */
const SHARED = `.cargo/registry .cargo/git go/pkg/mod .m2/repository .gradle/caches .gradle/wrapper .nuget/packages
  .cache/ms-playwright .cache/node/corepack .cache/pypoetry/virtualenvs`.split(/\s+/);
/** These start empty. */
const PRIVATE =
  `go/pkg/sumdb .m2/wrapper .yarn/berry .local/share/pnpm/store .bun/install/cache .node-gyp .ivy2 .sbt/boot
  .hex/packages .pub-cache .cabal/packages .stack .bundle/cache .composer/cache .local/share/uv/python`.split(/\s+/);
/** Cargo's locks lie beside its caches. Commands that share those must share these. */
const LOCKS = [".cargo/.package-cache", ".cargo/.package-cache-mutate"];
const MOVING_VARIABLES = ["CARGO_HOME", "GOPATH"];

export interface CacheRequest {
  home: string;
  /** The executor's, which says where the machine's caches are. */
  env: NodeJS.ProcessEnv;
  /** Holds the private /tmp and caches, which last from one action to the next. */
  scratch: string;
  /** A folder for this run alone. */
  stage: string;
  /** False for a run with credentials, which must neither trust a cache nor leave anything in one. */
  keepsCaches: boolean;
  hasOverlay: boolean;
  /** One that cannot is given only the caches that hold something, since each mount takes time. */
  mayDownload: boolean;
}

/** The caches are at their usual places in the sandbox, unless the operator or the workspace has these variables' folders. */
export function withUsualCaches(env: Variables, passed: string[], roots: string[]): Variables {
  const isDropped = (name: string, value: string): boolean =>
    MOVING_VARIABLES.includes(name) &&
    !passed.includes(name) &&
    !roots.some((root) => isWithin(value, root) || (name === "GOPATH" && isWithin(root, join(value, "src"))));
  return Object.fromEntries(Object.entries(env).filter(([name, value]) => !isDropped(name, value)));
}

export function isInSharedCache(path: string, home: string): boolean {
  return SHARED.some((name) => isWithin(path, join(home, name)));
}

function made(folder: string): string {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  return folder;
}

/** `others` is the rest of the sandbox, whose mounts come first. */
export function cacheMounts(request: CacheRequest, others: Mount[]): Mount[] {
  const { home, env, scratch, stage, keepsCaches, hasOverlay, mayDownload } = request;
  const keptFor = (kind: string, name: string): string => join(scratch, kind, name.replaceAll("/", "-"));
  const isInPrivateHome = (path: string): boolean => mountOf(others, path)?.type === "empty";
  const isWanted = (kept: string): boolean =>
    keepsCaches && (mayDownload || (statIfThere(kept) !== undefined && readdirSync(kept).length > 0));

  const caches = [...SHARED, ...PRIVATE].flatMap((name): Mount[] => {
    const path = join(home, name);
    if (others.some((other) => isWithin(other.path, path))) return [];
    const moved = (name === "go/pkg/mod" && env.GOMODCACHE) || atHome(name, home, env);
    const machines = SHARED.includes(name) ? resolved(moved) : undefined;
    if (!machines) {
      const kept = keptFor("caches", name);
      return isInPrivateHome(path) && isWanted(kept) ? [{ type: "write", path, source: made(kept) }] : [];
    }
    if (mountOf(others, path)?.type === "read") return [];
    const kept = keptFor("cache-layers", name);
    if (!hasOverlay || !isWanted(kept)) return [{ type: "throwaway", path, from: machines }];
    // Two overlays cannot share the folder that they write to, so each run has its own, and `keepDownloads` joins them.
    const own = (part: string): string => made(join(stage, "caches", name, part));
    return [{ type: "cache", path, below: [machines, made(kept)], upper: own("upper"), work: own("work") }];
  });
  const locks = (keepsCaches && mayDownload ? LOCKS : []).flatMap((name): Mount[] => {
    const [path, source] = [join(home, name), keptFor("caches", name)];
    if (!isInPrivateHome(path)) return [];
    made(join(scratch, "caches"));
    appendFileSync(source, "");
    return [{ type: "write", path, source }];
  });
  return [...caches, ...locks];
}

/** Moves what a finished run wrote over the machine's caches to where later runs see it. */
export async function keepDownloads(mounts: Mount[]): Promise<void> {
  for (const mount of mounts) {
    const kept = mount.type === "cache" && mount.below.at(-1);
    // What cannot be moved is downloaded again.
    if (kept) await moveInto(mount.upper, kept).catch(() => {});
  }
}

/** Follows no link. An overlay's marks for deleted files move too, and go on hiding the machine's. */
async function moveInto(from: string, to: string): Promise<void> {
  for (const folder of [from, to]) chmodSync(folder, 0o755);
  for (const name of readdirSync(from)) {
    const [source, target] = [join(from, name), join(to, name)];
    const [isFolder, there] = [statIfThere(source)?.isDirectory(), statIfThere(target)];
    if (isFolder && there?.isDirectory()) await moveInto(source, target);
    else {
      if (there && (isFolder || there.isDirectory())) await removeTree(target);
      // Go leaves its folders read-only, and moving a folder writes to it.
      if (isFolder) chmodSync(source, 0o755);
      renameSync(source, target);
    }
    await pace();
  }
}
