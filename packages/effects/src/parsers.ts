// The parsers that few actions need. Each is loaded on first use, and reading its WebAssembly is this package's only I/O.
// Those for Ruby and SQL are loaded through their private files, so package.json pins both exactly.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import type { parser } from "@lezer/python";
import type { parse } from "acorn";
import type * as Prism from "prismjs";

declare const WebAssembly: {
  Module: new (bytes: Uint8Array) => unknown;
  Instance: new (module: unknown, imports: object) => { exports: { _initialize(): void } };
};

function onFirstUse<Loaded>(load: (require: NodeJS.Require) => Loaded): () => Loaded {
  let loaded: Loaded | undefined;
  return () => {
    loaded ??= load(createRequire(import.meta.url));
    return loaded;
  };
}

export const javascriptParser = onFirstUse((require): typeof parse => require("acorn").parse);

export const pythonParser = onFirstUse((require): typeof parser =>
  require("@lezer/python").parser.configure({ strict: true }),
);

export const perlTokenizer = onFirstUse((require): typeof Prism => {
  const core = require("prismjs/components/prism-core.js");
  require("prismjs/components/prism-perl.js");
  return core;
});

/** Prism's own loader is asynchronous. Parsing makes no system call, so it is given none that work. */
export const rubyParserStarter = onFirstUse((require) => {
  const module = new WebAssembly.Module(readFileSync(require.resolve("@ruby/prism/src/prism.wasm")));
  const { parsePrism } = require("@ruby/prism/src/parsePrism.js");
  return (): ((source: Uint8Array) => { value: unknown; errors: unknown[] }) => {
    const imports = { wasi_snapshot_preview1: new Proxy({}, { get: () => () => 0 }) };
    const { exports } = new WebAssembly.Instance(module, imports);
    exports._initialize();
    return (source) => parsePrism(exports, source);
  };
});

/** libpg-query's own entry point starts asynchronously. Given a compiled module, its glue code starts at once. */
export const sqlEngineStarter = onFirstUse((require) => {
  const compiledWasm = new WebAssembly.Module(readFileSync(require.resolve("libpg-query/wasm/libpg-query.wasm")));
  return (): object => {
    const engine = { compiledWasm };
    require("libpg-query/wasm/libpg-query.js")(engine).catch(() => undefined);
    return engine;
  };
});
