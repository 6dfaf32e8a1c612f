import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { cacheDir } from "#client/search-path";
import { sha256 } from "#protocol";

/** Installs packages that are too large for everyone to carry into the cache, once. Returns their folder. */
export function installOnDemand(dependencies: Record<string, string>): string {
  const manifest = JSON.stringify({ private: true, type: "module", dependencies });
  const folder = join(cacheDir(), "on-demand", sha256(manifest).slice(0, 12));
  if (existsSync(join(folder, "complete"))) return folder;
  console.error(`Installing ${Object.keys(dependencies).join(", ")} into ${folder}…`);
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "package.json"), manifest);
  const flags = ["--prefix", folder, "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"];
  execFileSync("npm", ["install", ...flags], { cwd: folder, stdio: ["ignore", 2, 2] });
  writeFileSync(join(folder, "complete"), "");
  return folder;
}
