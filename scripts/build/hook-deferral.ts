// Decides what the hook loads only when a call needs it. The sources stay plain, and import one another directly.
import { readFile } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import type { Plugin } from "esbuild";
import { builtInSpec } from "../../packages/effects/src/commands/built-in-spec.ts";
import { builtInSpecs } from "../../packages/effects/src/commands/index.ts";

const EFFECTS = resolve("packages/effects/src");
const FAMILIES = `${EFFECTS}/commands/index.ts`;

/** Modules that are loaded when one of their functions is first called. */
const DEFERRED = [
  ...["http", "inline", "intent", "sql", "tasks", "tool"].map((folder) => `effects/src/${folder}/index.ts`),
  ...["contents", "git", "instructions", "surroundings"].map((name) => `facts/src/${name}.ts`),
  "client/src/hook/patch.ts",
  "protocol/src/digest.ts",
].map((path) => resolve("packages", path));

/** What is needed at once is marked so, since only `import()` lets esbuild split it off and still drop unused code. */
const atOnce = (path: string): string => `AT_ONCE(import(${JSON.stringify(path)}))`;

export function loadingAtOnce(code: string): string {
  return code.replaceAll("AT_ONCE(import(", "(require(");
}

async function standIn(path: string): Promise<string> {
  const exports = Object.entries(await import(path)).map(([name, value]) =>
    typeof value === "function" && !/^[A-Z]/.test(name)
      ? `export const ${name} = (...args) => ${atOnce(path)}.${name}(...args);`
      : `export { ${name} } from ${JSON.stringify(path)};`,
  );
  return exports.join("\n");
}

/** `builtInSpec`, from a list of each family's programs. */
async function specLookUp(): Promise<string> {
  const families: string[] = [];
  const unplaced = new Set(builtInSpecs);
  for (const [, from = ""] of (await readFile(FAMILIES, "utf8")).matchAll(/^import \{[^}]*\} from "(.+)";$/gm)) {
    const path = resolve(dirname(FAMILIES), from);
    for (const [name, exported] of Object.entries(await import(path))) {
      const specs = builtInSpecs.filter((spec) => [exported].flat().includes(spec) && unplaced.delete(spec));
      const programs = specs.flatMap((spec) => spec.program.split(/\s+/).filter((word) => builtInSpec(word) === spec));
      if (programs.length === 0) continue;
      const load = `() => [].concat(${atOnce(path)}.${name})`;
      families.push(`{ programs: ${JSON.stringify(` ${programs.join(" ")} `)}, load: ${load} }`);
    }
  }
  for (const { program } of unplaced)
    throw new Error(`No module that ${FAMILIES} imports exports the spec of ${program}.`);
  return `import { specNamed } from "../spec/by-name.ts";
    const families = [${families.join(",")}];
    export function builtInSpec(name) {
      const family = families.find(({ programs }) => programs.includes(" " + name + " "));
      return family && specNamed((family.specs ??= family.load()), name);
    }`;
}

export const deferral: Plugin = {
  name: "deferral",
  setup({ onLoad, onResolve }): void {
    onLoad({ filter: /effects\/src\/commands\/built-in-spec\.ts$/ }, async () => ({ contents: await specLookUp() }));
    onResolve({ filter: /^\..*\.ts$/ }, ({ path, resolveDir }) =>
      DEFERRED.includes(resolve(resolveDir, path))
        ? { path: resolve(resolveDir, path), namespace: "deferred", sideEffects: false }
        : undefined,
    );
    onLoad({ filter: /./, namespace: "deferred" }, async ({ path }) => ({
      contents: await standIn(path),
      resolveDir: dirname(path),
    }));
  },
};
