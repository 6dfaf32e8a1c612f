import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { chmod, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type BuildOptions, build, type Plugin } from "esbuild";
import { lazySpecs, loadingAtOnce } from "./lazy-specs.ts";

/** Touches the paths that most calls take, so that the code cache holds them. */
const WARM_UP = `cd src && for f in *.ts; do grep -n "a b" "$f" 2>/dev/null | sed s/a/b/ > "/tmp/$(basename $f)"; done
git status; git commit -m x; npm test; cat a; ls -la; mkdir -p b; find . -name c; rm -rf d; git reset --hard`;

/** An entry point beside the CLI's, which the hook loads only to read a policy file that it has not seen. */
export const HOOK_POLICY = { "hook-policy": "packages/client/src/local/parse-policy.ts" };

export const NODE_BUNDLE = {
  bundle: true,
  platform: "node",
  target: "node20.19",
  // jsonc-parser's CommonJS build cannot be bundled.
  mainFields: ["module", "main"],
  logLevel: "warning",
} satisfies BuildOptions;

const COMMON_JS = { ...NODE_BUNDLE, format: "cjs", minify: true } satisfies BuildOptions;

/** Leaves an import to be loaded from another built file. */
function builtApart(source: string, built: string): Plugin {
  const filter = new RegExp(`^${source.replaceAll(".", "\\.")}$`);
  return { name: built, setup: ({ onResolve }) => onResolve({ filter }, () => ({ path: built, external: true })) };
}

/** The hook's code without what it never uses, in one file for each part that it loads only on demand. */
async function splitHook(outdir: string): Promise<void> {
  const { outputFiles } = await build({
    ...NODE_BUNDLE,
    entryPoints: ["packages/client/src/hook/main.ts"],
    outdir,
    format: "esm",
    splitting: true,
    plugins: [lazySpecs, builtApart("./parse-policy.ts", "./hook-policy.mjs")],
    external: ["yaml"],
    write: false,
  });
  await Promise.all(outputFiles.map(({ path, text }) => writeFile(path, loadingAtOnce(text))));
}

async function bundleHook(parts: string, outfile: string): Promise<void> {
  await build({
    ...COMMON_JS,
    entryPoints: [join(parts, "main.js")],
    outfile,
    // `createRequire` takes a path as well as a URL.
    define: { "import.meta.url": "__filename", HOOK_BUILD: '"UNSTAMPED"' },
    supported: { "dynamic-import": false },
    external: ["yaml", "./hook-policy.mjs"],
    legalComments: "none",
    // The launcher compiles it as a script, to use a code cache.
    banner: { js: "(function (module, require, __filename) {" },
    footer: { js: "})" },
  });
}

/** ASCII is read without decoding. esbuild has escaped everything but regular expressions. */
function asAscii(code: string): string {
  return code.replace(/[^\0-\x7f]/g, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

async function warmCodeCache(program: string): Promise<void> {
  const scratch = await mkdtemp(join(tmpdir(), "holdpoint-build-"));
  const input = JSON.stringify({ cwd: join(scratch, "project"), tool_name: "Bash", tool_input: { command: WARM_UP } });
  const args = [program, "hook", "claude-code", "--local", "--state", join(scratch, "state")];
  try {
    execFileSync(process.execPath, args, { input, env: { HOME: join(scratch, "home") } });
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

/** Builds the hook, and the program that starts either it or `cli.mjs`. The folder holds `hook-policy.mjs` already. */
export async function buildHook(folder: string, program: string): Promise<void> {
  const [hook, parser] = [join(folder, "hook.cjs"), join(folder, "hook-policy.mjs")];
  const parts = await mkdtemp(join(tmpdir(), "holdpoint-hook-"));
  await splitHook(parts);
  await bundleHook(parts, hook);
  await rm(parts, { recursive: true });
  const code = await readFile(hook, "utf8");
  const stamp = createHash("sha256")
    .update(code)
    .update(await readFile(parser))
    .digest("hex")
    .slice(0, 12);
  await writeFile(hook, asAscii(code.replaceAll("UNSTAMPED", stamp)));
  await build({
    ...COMMON_JS,
    entryPoints: ["packages/cli/src/main.ts"],
    outfile: join(folder, program),
    define: { "import.meta.dirname": "__dirname", HOOK_BUILD: JSON.stringify(stamp) },
    plugins: [builtApart("./cli.ts", "./cli.mjs")],
  });
  await writeFile(join(folder, "package.json"), '{ "type": "commonjs" }\n');
  await chmod(join(folder, program), 0o755);
  await warmCodeCache(join(folder, program));
}
