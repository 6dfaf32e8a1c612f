import { build } from "esbuild";
import { HOOK_POLICY } from "./hook.ts";

/** Our own code is bundled and split, so that a command loads only what it uses. Dependencies stay packages. */
export async function buildProgram(): Promise<void> {
  await build({
    entryPoints: { cli: "packages/cli/src/cli.ts", ...HOOK_POLICY },
    outdir: "dist",
    outExtension: { ".js": ".mjs" },
    bundle: true,
    splitting: true,
    packages: "external",
    format: "esm",
    platform: "node",
    target: "node20.19",
    logLevel: "warning",
  });
}
