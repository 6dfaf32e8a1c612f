import { createHash } from "node:crypto";
import { mkdir, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";

const SOURCE_FOLDERS = ["packages", "services", "workflows/src", "scripts"];
const STAMP = "dist/.sources";

async function hashSources(): Promise<string> {
  const files = ["package.json", "package-lock.json"];
  for (const folder of SOURCE_FOLDERS) {
    for (const entry of await readdir(folder, { recursive: true, withFileTypes: true })) {
      const path = join(entry.parentPath, entry.name);
      if (entry.isFile() && !/\.test\.ts$|\/dist\/|\/node_modules\/|^packages\/python\//.test(path)) files.push(path);
    }
  }
  const hash = createHash("sha256");
  for (const file of files.sort()) hash.update(`${file}\0`).update(await readFile(file));
  return hash.digest("hex");
}

const sources = await hashSources();
const isFresh = (await readFile(STAMP, "utf8").catch(() => "")) === sources;
if (!isFresh || !process.argv.includes("--if-stale")) {
  console.error("Building…");
  await rm("dist", { recursive: true, force: true });
  await mkdir("dist");
  // Loaded only now, so that finding the build fresh is quick.
  await Promise.all([
    import("./build/program.ts").then(({ buildProgram }) => buildProgram()),
    import("./build/workflows.ts").then(({ buildWorkflows }) => buildWorkflows()),
    import("./build/console.ts").then(({ buildConsole }) => buildConsole()),
    import("./build/schemas.ts").then(({ writeSchemas }) => writeSchemas()),
  ]);
  await (await import("./build/client.ts")).buildClient();
  await writeFile(STAMP, sources);
}
