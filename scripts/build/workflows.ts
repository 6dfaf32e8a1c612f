import { writeFile } from "node:fs/promises";
import { resolve } from "node:path";
import { bundleWorkflowCode, DefaultLogger } from "@temporalio/worker";

export async function buildWorkflows(): Promise<void> {
  const workflowsPath = resolve("workflows/src/workflows.ts");
  const { code } = await bundleWorkflowCode({ workflowsPath, logger: new DefaultLogger("WARN") });
  await writeFile("dist/workflows.bundle.js", code);
}
