import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { dirname, isAbsolute, join } from "node:path";
import { atHome } from "#protocol";

interface Cache {
  /** From the home folder. */
  paths: string[];
  /** Variables that name it, where it is elsewhere. */
  variables?: string[];
  /** A tool cannot make its cache in a read-only home. So it is made where one of these programs runs, or files are there. */
  usedBy?: RegExp;
}

/** Where package managers and compilers keep what they can fetch or make again. */
const CACHES: Cache[] = [
  { paths: [".cache"], variables: ["XDG_CACHE_HOME", "PIP_CACHE_DIR", "UV_CACHE_DIR", "CCACHE_DIR"], usedBy: /^/ },
  { paths: [".npm"], variables: ["npm_config_cache", "NPM_CONFIG_CACHE"], usedBy: /^(?:np[mx]|package\.json)$/ },
  { paths: [".yarn/berry"], variables: ["YARN_CACHE_FOLDER"], usedBy: /^\.yarnrc\.yml$/ },
  { paths: [".local/share/pnpm/store", ".local/state/pnpm"], usedBy: /^pnpm(?:-lock\.yaml)?$/ },
  { paths: [".bun/install/cache"], usedBy: /^bunx?$|^bun\.lockb?$/ },
  { paths: [".node-gyp", ".pnpm-store", ".ccache", ".ivy2", ".sbt", ".hex", ".stack", ".cabal/packages"] },
  { paths: [".pub-cache", ".bundle/cache", ".composer/cache", ".local/share/virtualenvs", ".local/share/hatch"] },
  { paths: [".local/share/uv/python"], usedBy: /^uvx?$|^uv\.lock$/ },
  { paths: [".cargo/registry", ".cargo/git"], variables: ["CARGO_TARGET_DIR"], usedBy: /^(?:cargo|Cargo\.toml)$/ },
  { paths: [".cargo/.package-cache", ".cargo/.package-cache-mutate", ".cargo/.global-cache"] },
  { paths: ["go/pkg", ".config/go/telemetry"], variables: ["GOMODCACHE", "GOCACHE"], usedBy: /^go(?:\.mod)?$/ },
  { paths: [".m2/repository", ".m2/wrapper"], usedBy: /^(?:mvnw?|pom\.xml)$/ },
  { paths: [".gradle"], variables: ["GRADLE_USER_HOME"], usedBy: /^(?:gradlew?|build\.gradle(?:\.kts)?)$/ },
  { paths: [".nuget/packages", ".local/share/NuGet"], variables: ["NUGET_PACKAGES"], usedBy: /^dotnet$/ },
];

/** `signs` are the programs that run and the names in the workspace. */
export function packageCaches(home: string, env: NodeJS.ProcessEnv, signs: string[]): string[] {
  return CACHES.flatMap(({ paths, variables = [], usedBy }) => {
    const all = [
      ...paths.map((path) => atHome(path, home, env)),
      ...variables.flatMap((name) => env[name] ?? []),
    ].filter(isAbsolute);
    try {
      if (signs.some((sign) => usedBy?.test(sign))) for (const path of all) mkdirSync(path, { recursive: true });
    } catch {
      // The tool could not have made it either.
    }
    return all;
  });
}

/** pnpm starts a second store where it cannot link to its own, as across two mounts, and then refuses what the first installed. */
export function pnpmStore(workspace: string, home: string, env: NodeJS.ProcessEnv): string | undefined {
  if (!existsSync(join(workspace, "pnpm-lock.yaml")) && !existsSync(join(workspace, "pnpm-workspace.yaml")))
    return undefined;
  const installed = join(workspace, "node_modules/.modules.yaml");
  const used =
    existsSync(installed) && /storeDir"?: "?(\/[^"\n]*store[^"\n]*)/.exec(readFileSync(installed, "utf8"))?.[1];
  return env.npm_config_store_dir ?? (used ? dirname(used) : atHome(".local/share/pnpm/store", home, env));
}
