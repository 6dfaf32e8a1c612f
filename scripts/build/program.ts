import { chmod } from "node:fs/promises";
import { build } from "esbuild";

/** Our own code is bundled and split, so that a command loads only what it uses. Dependencies stay packages. */
export async function buildProgram(): Promise<void> {
  await build({
    entryPoints: { holdpoint: "packages/cli/src/main.ts" },
    outdir: "dist",
    bundle: true,
    splitting: true,
    packages: "external",
    format: "esm",
    platform: "node",
    target: "node20.19",
    logLevel: "warning",
  });
  await chmod("dist/holdpoint.js", 0o755);
}
