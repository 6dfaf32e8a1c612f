// Packs @holdpoint/client into the folder given, or the current one, and prints the file's path.
import { execFileSync } from "node:child_process";
import { copyFileSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { build } from "esbuild";
import root from "../package.json" with { type: "json" };
import { writeClientTypes } from "./build/client-types.ts";
import { buildHook, NODE_BUNDLE } from "./build/hook.ts";
import { bundledLicences } from "./build/licences.ts";
import { namedExports } from "./build/named-exports.ts";
import { REQUIRE } from "./build/program.ts";

/** Parsers that are loaded by name on first use, and so cannot be bundled. */
const DEPENDENCIES = ["@lezer/python", "@ruby/prism", "acorn", "libpg-query", "prismjs"] as const;

const manifest = {
  name: "@holdpoint/client",
  version: root.version,
  description: "Holdpoint's SDK, agent hooks and MCP proxy.",
  license: root.license,
  engines: root.engines,
  bin: { "holdpoint-client": "dist/holdpoint-client.js" },
  exports: { ".": "./dist/index.mjs", "./adapters": "./dist/adapters.mjs" },
  files: ["dist", "!dist/hook/*.cache", "BUNDLED-LICENSES"],
  dependencies: Object.fromEntries(DEPENDENCIES.map((name) => [name, root.dependencies[name]])),
};

const folder = mkdtempSync(join(tmpdir(), "holdpoint-client-"));
try {
  const dist = join(folder, "dist");
  const { metafile } = await build({
    ...NODE_BUNDLE,
    entryPoints: {
      index: "packages/client/src/index.ts",
      adapters: "packages/client/src/adapters.ts",
      cli: "packages/cli/src/client-cli.ts",
    },
    outdir: dist,
    outExtension: { ".js": ".mjs" },
    format: "esm",
    splitting: true,
    plugins: [namedExports],
    minify: true,
    external: [...DEPENDENCIES],
    banner: { js: REQUIRE },
    metafile: true,
  });
  await buildHook(dist, "holdpoint-client.js");
  writeClientTypes(["index", "adapters"], dist);
  writeFileSync(join(folder, "package.json"), JSON.stringify(manifest, null, 2));
  writeFileSync(join(folder, "BUNDLED-LICENSES"), bundledLicences(metafile));
  copyFileSync("LICENSE", join(folder, "LICENSE"));
  copyFileSync("docs/agents.md", join(folder, "README.md"));
  const destination = resolve(process.argv[2] ?? ".");
  const name = execFileSync("npm", ["pack", "--silent", "--pack-destination", destination], {
    cwd: folder,
    encoding: "utf8",
  });
  console.log(join(destination, name.trim()));
} finally {
  rmSync(folder, { recursive: true, force: true });
}
