import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";
import type { Plugin } from "esbuild";
import { isCommonJs } from "./named-exports.ts";

const require = createRequire(import.meta.url);

/**
 * Loads the CommonJS packages among `names` with `require`. To `import` one, Node scans its source for exports, and
 * V8 then optimises the scanner, which together cost more than most commands' work.
 */
export function requiredPackages(names: string[]): Plugin {
  return {
    name: "required-packages",
    setup({ onLoad, onResolve }): void {
      onResolve({ filter: /^[@a-z]/ }, async ({ path, kind }) => {
        if (kind !== "import-statement" || !names.includes(path)) return undefined;
        const file = fileURLToPath(import.meta.resolve(path));
        const isSame = (await isCommonJs(file)) && require.resolve(path) === file;
        return isSame ? { path, namespace: "required-package" } : undefined;
      });
      onLoad({ filter: /./, namespace: "required-package" }, ({ path }) => ({
        contents: `module.exports = require(${JSON.stringify(path)});`,
      }));
    },
  };
}
