// Which folders an install or a build makes again. A name alone never says so: `out/` may hold someone's only copy.
import { readFileSync } from "node:fs";
import { basename, dirname } from "node:path";
import { type BytePath, bytesOf } from "../changes/change.ts";
import { statIfThere } from "../paths.ts";

const NODE_LOCKS = ["package-lock.json", "npm-shrinkwrap.json", "yarn.lock", "pnpm-lock.yaml", "bun.lock", "bun.lockb"];

/** Folders by name. One of the files in `evidence`, from the folder itself, must be there. */
const KNOWN: Record<string, { evidence: string[] }> = {
  // The package managers also leave a mark inside, which covers a workspace's packages and a project with no lock file.
  node_modules: {
    evidence: [
      ...NODE_LOCKS.flatMap((name) => [`../${name}`, `../../../${name}`]),
      ...[".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml"],
    ],
  },
  // Only this part, since an environment can be made in a folder that holds a person's own files.
  "site-packages": { evidence: ["../../../pyvenv.cfg"] },
  ".next": { evidence: ["build-manifest.json", "dev/build-manifest.json"] },
  vendor: { evidence: ["composer/installed.json"] },
  Pods: { evidence: ["../Podfile.lock"] },
  providers: { evidence: ["../../.terraform.lock.hcl"] },
  ".gradle": { evidence: ["../gradlew", "../settings.gradle", "../settings.gradle.kts"] },
};

const CACHE_SIGNATURE = "Signature: 8a477f597d28d172789f06886806bc55";
const LARGEST_TAG = 4096;

function isTaggedAsCache(folder: BytePath, names: BytePath[]): boolean {
  if (!names.includes("CACHEDIR.TAG") || names.includes(".git")) return false;
  const tag = bytesOf(`${folder}/CACHEDIR.TAG`);
  const stats = statIfThere(tag);
  return Boolean(
    stats?.isFile() && stats.size < LARGEST_TAG && readFileSync(tag, "latin1").startsWith(CACHE_SIGNATURE),
  );
}

export function isRebuildable(folder: BytePath, names: BytePath[]): boolean {
  const name = basename(folder);
  if (name === "__pycache__") return names.every((file) => /\.py[co](\.\d+)?$/.test(file));
  if (name === "providers" && basename(dirname(folder)) !== ".terraform") return false;
  const evidence = Object.hasOwn(KNOWN, name) ? (KNOWN[name]?.evidence ?? []) : [];
  return isTaggedAsCache(folder, names) || evidence.some((file) => statIfThere(bytesOf(`${folder}/${file}`))?.isFile());
}
