import { chmod, mkdir, writeFile } from "node:fs/promises";
import { resolve } from "node:path";
import { bundleWorkflowCode, DefaultLogger } from "@temporalio/worker";
import { build } from "esbuild";
import { jsonSchemas } from "#protocol";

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

export async function buildWorkflows(): Promise<void> {
  const workflowsPath = resolve("workflows/src/workflows.ts");
  const { code } = await bundleWorkflowCode({ workflowsPath, logger: new DefaultLogger("WARN") });
  await writeFile("dist/workflows.bundle.js", code);
}

export async function writeSchemas(): Promise<void> {
  await mkdir("dist/schemas");
  for (const [name, schema] of Object.entries(jsonSchemas())) {
    await writeFile(`dist/schemas/${name}.json`, `${JSON.stringify(schema, null, 2)}\n`);
  }
}
