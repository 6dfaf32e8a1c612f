// The hook starts before every tool call, so it is built as scripts that V8 can cache: a core, and parts that the
// core loads as it needs them. packages/client/src/hook/parts.ts runs them.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { chmod, copyFile, mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { type BuildOptions, build, type Metafile, type Plugin } from "esbuild";
import { deferral, loadingAtOnce } from "./hook-deferral.ts";
import { namedExports } from "./named-exports.ts";

export const NODE_BUNDLE = {
  bundle: true,
  platform: "node",
  target: "node20.19",
  // jsonc-parser's CommonJS build cannot be bundled.
  mainFields: ["module", "main"],
  logLevel: "warning",
} satisfies BuildOptions;

const COMMON_JS = { ...NODE_BUNDLE, format: "cjs", minify: true } satisfies BuildOptions;

const SCRIPT = {
  ...COMMON_JS,
  // `createRequire` takes a path as well as a URL.
  define: { "import.meta.url": "__filename", HOOK_BUILD: '"UNSTAMPED"' },
  supported: { "dynamic-import": false },
  legalComments: "none",
  banner: { js: "(function (module, require, __filename) {" },
  footer: { js: "})" },
  write: false,
} satisfies BuildOptions;

const CORE = "main.js";
/** Built apart, since in one graph with it the core would keep the schemas that only it uses. */
const POLICY_PARSER = { source: "packages/client/src/local/parse-policy.ts", part: "parse-policy.js" };

type Chunks = Map<string, Metafile["outputs"][string]>;

/** Leaves the imports that `builtAs` names to be loaded from other built files. */
function builtApart(builtAs: (source: string) => string | undefined): Plugin {
  return {
    name: "built-apart",
    setup: ({ onResolve }) =>
      onResolve({ filter: /^\.\// }, ({ path, kind }) => {
        const built = kind === "entry-point" ? undefined : builtAs(path.slice(2));
        return built ? { path: `./${built}`, external: true } : undefined;
      }),
  };
}

/** `import()` of one of Node's own modules would start the ES module loader. */
const requiringBuiltIns: Plugin = {
  name: "requiring-built-ins",
  setup({ onLoad, onResolve }): void {
    onResolve({ filter: /^node:/ }, ({ path, kind }) =>
      kind === "dynamic-import" ? { path, namespace: "required" } : undefined,
    );
    onLoad({ filter: /./, namespace: "required" }, ({ path }) => ({ contents: `export * from "${path}";` }));
  },
};

/** The hook's code without what it never uses, as modules that are split where it may load on demand. */
async function split(outdir: string): Promise<Chunks> {
  const { outputFiles, metafile } = await build({
    ...NODE_BUNDLE,
    entryPoints: ["packages/client/src/hook/main.ts"],
    outdir,
    format: "esm",
    splitting: true,
    plugins: [
      builtApart((name) => (name === basename(POLICY_PARSER.source) ? POLICY_PARSER.part : undefined)),
      deferral,
      namedExports,
    ],
    metafile: true,
    write: false,
  });
  await Promise.all(outputFiles.map(({ path, text }) => writeFile(path, loadingAtOnce(text))));
  return new Map(Object.entries(metafile.outputs).map(([path, chunk]) => [basename(path), chunk]));
}

function coreOf(chunks: Chunks): Set<string> {
  const core = new Set([CORE]);
  for (const name of core) {
    for (const { path, kind, external } of chunks.get(name)?.imports ?? [])
      if (kind === "import-statement" && !external) core.add(basename(path));
  }
  return core;
}

/** The core's entry. `shared` gives the other parts what they import from the chunks that it holds. */
function coreEntry(chunks: Chunks, core: Set<string>): string {
  const names = [...core].filter((name) => name !== CORE);
  const imports = names.map((name, at) => `import * as chunk${at} from "./${name}";`);
  const shared = names.map((name, at) => {
    const fields = chunks.get(name)?.exports.map((key) => `${key}: chunk${at}.${key}`);
    return `"./${name}": () => ({ ${fields} })`;
  });
  return `${imports.join("")} export * from "./${CORE}"; export const shared = { ${shared} };`;
}

async function scriptOf(options: BuildOptions): Promise<string> {
  const code = (await build({ ...SCRIPT, ...options })).outputFiles?.[0]?.text ?? "";
  // ASCII is read without decoding. esbuild has escaped everything but regular expressions.
  return code.replace(/[^\0-\x7f]/g, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

async function buildScripts(scratch: string): Promise<[name: string, code: string][]> {
  const chunks = await split(scratch);
  const core = coreOf(chunks);
  const builds: Record<string, BuildOptions> = {
    [CORE]: {
      stdin: { contents: coreEntry(chunks, core), resolveDir: scratch },
      plugins: [builtApart((name) => (core.has(name) ? undefined : name))],
    },
    [POLICY_PARSER.part]: { entryPoints: [POLICY_PARSER.source] },
  };
  for (const name of chunks.keys())
    if (!core.has(name)) builds[name] = { entryPoints: [join(scratch, name)], plugins: [builtApart((other) => other)] };
  return Promise.all(Object.entries(builds).map(async ([name, options]) => [name, await scriptOf(options)]));
}

/** One call, after which the hook has written its code caches. */
function runOnce(program: string, scratch: string): void {
  const call = { cwd: join(scratch, "project"), tool_name: "Bash", tool_input: { command: "ls src > a; git push" } };
  const args = [program, "hook", "claude-code", "--local", "--state", join(scratch, "state")];
  execFileSync(process.execPath, args, { input: JSON.stringify(call), env: { HOME: join(scratch, "home") } });
}

/** What `install` copies into the hosts that take plugins. It stays readable, since it lands among a person's settings. */
async function buildPlugins(folder: string): Promise<void> {
  await build({
    ...NODE_BUNDLE,
    entryPoints: ["opencode", "pi"].map((host) => `packages/client/src/hook/plugins/${host}.ts`),
    outdir: join(folder, "plugins"),
    outExtension: { ".js": ".mjs" },
    format: "esm",
  });
}

/** Builds the hook, and the program that starts either it or `cli.mjs`. */
export async function buildHook(folder: string, program: string): Promise<void> {
  const scratch = await mkdtemp(join(tmpdir(), "holdpoint-hook-"));
  try {
    const scripts = await buildScripts(scratch);
    const stamp = createHash("sha256").update(scripts.join()).digest("hex").slice(0, 12);
    await rm(join(folder, "hook"), { recursive: true, force: true });
    await mkdir(join(folder, "hook"));
    for (const [name, code] of scripts)
      await writeFile(join(folder, "hook", name), code.replaceAll("UNSTAMPED", stamp));
    await build({
      ...COMMON_JS,
      entryPoints: ["packages/cli/src/main.ts"],
      outfile: join(folder, program),
      define: { "import.meta.dirname": "__dirname", HOOK_BUILD: JSON.stringify(stamp) },
      plugins: [builtApart((name) => (name === "cli.ts" ? "cli.mjs" : undefined)), requiringBuiltIns],
    });
    await buildPlugins(folder);
    await writeFile(join(folder, "package.json"), '{ "type": "commonjs" }\n');
    await chmod(join(folder, program), 0o755);
    await copyFile("packages/client/src/shell/shell-prefix.sh", join(folder, "holdpoint-shell-prefix"));
    await chmod(join(folder, "holdpoint-shell-prefix"), 0o755);
    runOnce(join(folder, program), scratch);
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}
