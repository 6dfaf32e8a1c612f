import { build, type Plugin } from "esbuild";

export async function isCommonJs(path: string): Promise<boolean> {
  const { metafile } = await build({
    entryPoints: [path],
    platform: "node",
    format: "cjs",
    metafile: true,
    write: false,
  });
  return Object.values(metafile.inputs).some(({ format }) => format === "cjs");
}

/**
 * Every split build needs this. esbuild gives a CommonJS package that `import()` splits off only a default export,
 * whatever its types say, so it goes behind a module with the names that Node would find.
 */
export const namedExports: Plugin = {
  name: "named-exports",
  setup({ onLoad, onResolve, resolve }): void {
    onResolve({ filter: /^[@a-z]/ }, async ({ path, kind, resolveDir }) => {
      if (kind !== "dynamic-import") return undefined;
      const file = await resolve(path, { kind: "import-statement", resolveDir });
      const needsNames = !file.external && file.errors.length === 0 && (await isCommonJs(file.path));
      return needsNames ? { path, namespace: "named-exports", pluginData: file.path } : undefined;
    });
    onLoad({ filter: /./, namespace: "named-exports" }, async ({ pluginData: file }) => {
      const names = Object.keys(await import(file)).filter((name) => /^[\w$]+$/.test(name));
      return { contents: `export { ${names} } from ${JSON.stringify(file)};`, resolveDir: process.cwd() };
    });
  },
};
