import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { chmod, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type BuildOptions, build, type Plugin } from "esbuild";

/** Touches the paths that most calls take, so that the code cache holds them. */
const WARM_UP = `cd src && for f in *.ts; do grep -n "a b" "$f" 2>/dev/null | sed s/a/b/ > "/tmp/$(basename $f)"; done
git status; git commit -m x; npm test; cat a; ls -la; mkdir -p b; find . -name c; rm -rf d; git reset --hard`;

export const NODE_BUNDLE = {
  bundle: true,
  platform: "node",
  target: "node20.19",
  // jsonc-parser's CommonJS build cannot be bundled.
  mainFields: ["module", "main"],
  logLevel: "warning",
} satisfies BuildOptions;

const COMMON_JS = { ...NODE_BUNDLE, format: "cjs", minifyWhitespace: true, minifySyntax: true } satisfies BuildOptions;

/** Leaves an import to be loaded from another built file. */
function builtApart(source: string, built: string): Plugin {
  const filter = new RegExp(`^${source.replaceAll(".", "\\.")}$`);
  return { name: built, setup: ({ onResolve }) => onResolve({ filter }, () => ({ path: built, external: true })) };
}

async function bundleHook(outfile: string): Promise<void> {
  await build({
    ...COMMON_JS,
    entryPoints: ["packages/client/src/hook/main.ts"],
    outfile,
    // `createRequire` takes a path as well as a URL.
    define: { "import.meta.url": "__filename", HOOK_BUILD: '"UNSTAMPED"' },
    supported: { "dynamic-import": false },
    plugins: [builtApart("./parse-policy.ts", "./hook-policy.cjs")],
    external: ["yaml"],
    legalComments: "none",
  });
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

/** Builds the hook, and the program that starts either it or `cli.mjs`. */
export async function buildHook(folder: string, program: string, policyParser: BuildOptions): Promise<void> {
  const [hook, parser] = [join(folder, "hook.cjs"), join(folder, "hook-policy.cjs")];
  await Promise.all([
    bundleHook(hook),
    build({
      ...COMMON_JS,
      ...policyParser,
      entryPoints: ["packages/client/src/local/parse-policy.ts"],
      outfile: parser,
      define: { "import.meta.url": "__filename" },
    }),
  ]);
  const code = await readFile(hook, "utf8");
  const stamp = createHash("sha256")
    .update(code)
    .update(await readFile(parser))
    .digest("hex")
    .slice(0, 12);
  await writeFile(hook, code.replaceAll("UNSTAMPED", stamp));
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
