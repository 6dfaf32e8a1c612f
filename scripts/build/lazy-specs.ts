import { readFile } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import type { Plugin } from "esbuild";
import { builtInSpecs } from "../../packages/effects/src/commands/index.ts";

const INDEX = resolve("packages/effects/src/commands/index.ts");

/** The same list as `builtInSpecs`, in which a family of commands is evaluated only once one of them is met. */
async function lazyIndex(): Promise<string> {
  const families: string[] = [];
  const places = new Map<unknown, [family: number, position: number]>();
  for (const [, path = ""] of (await readFile(INDEX, "utf8")).matchAll(/^import \{.*\} from "(.+)";$/gm)) {
    for (const [name, exported] of Object.entries(await import(resolve(dirname(INDEX), path)))) {
      const family = families.push(`() => [AT_ONCE(import(${JSON.stringify(path)})).${name}].flat()`) - 1;
      for (const [position, spec] of [exported].flat().entries()) places.set(spec, [family, position]);
    }
  }
  const rows = builtInSpecs.map((spec) => {
    const place = places.get(spec);
    if (!place) throw new Error(`The spec of ${spec.program} is not exported by a module that ${INDEX} imports.`);
    return [spec.program, ...place];
  });
  return `import { lazySpec } from "#client/hook/lazy-spec";
    const families = [${families.join(",")}];
    const loaded = [];
    export const builtInSpecs = ${JSON.stringify(rows)}.map((row) =>
      lazySpec(row[0], () => (loaded[row[1]] ??= families[row[1]]())[row[2]]));`;
}

/** Specs are needed at once, but only `import()` lets the first pass split them off and still drop unused code. */
export function loadingAtOnce(code: string): string {
  return code.replaceAll("AT_ONCE(import(", "(require(");
}

export const lazySpecs: Plugin = {
  name: "lazy-specs",
  setup: ({ onLoad }) =>
    onLoad({ filter: /effects\/src\/commands\/index\.ts$/ }, async () => ({ contents: await lazyIndex() })),
};
