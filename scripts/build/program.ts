import { writeFile } from "node:fs/promises";
import { build } from "esbuild";
import manifest from "../../package.json" with { type: "json" };
import { englishOnly } from "./english-only.ts";
import { NODE_BUNDLE } from "./hook.ts";
import { bundledLicences } from "./licences.ts";
import { namedExports } from "./named-exports.ts";
import { requiredPackages } from "./required-packages.ts";

/** Bundled CommonJS code asks for Node's own modules with `require`. */
export const REQUIRE =
  'import { createRequire as makeRequire } from "node:module"; const require = makeRequire(import.meta.url);';

/**
 * Libraries that nearly every command or service loads. File by file, that takes longer than most commands' work.
 * Fastify's type provider must share our copy of zod.
 */
const BUNDLED =
  /^(zod|fastify-type-provider-zod|yaml|unbash|@marcbachmann\/cel-js|commander|picomatch|shlex|safe-stable-stringify|@nats-io\/.*|prom-client)$/;

/** The code is split, so that a command loads only what it uses. Other dependencies stay packages. */
export async function buildProgram(): Promise<void> {
  const external = Object.keys(manifest.dependencies).filter((name) => !BUNDLED.test(name));
  // An ES module that needs this polyfill would be loaded before any `require`.
  const required = external.filter((name) => name !== "reflect-metadata");
  const { metafile } = await build({
    ...NODE_BUNDLE,
    entryPoints: { cli: "packages/cli/src/cli.ts" },
    outdir: "dist",
    outExtension: { ".js": ".mjs" },
    splitting: true,
    plugins: [namedExports, englishOnly, requiredPackages(required)],
    alias: { tweetnacl: "./scripts/build/native-signing.ts" },
    format: "esm",
    external,
    banner: { js: REQUIRE },
    metafile: true,
  });
  await writeFile("dist/BUNDLED-LICENSES", bundledLicences(metafile));
}
