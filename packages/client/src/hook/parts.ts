// Runs the scripts that scripts/build/hook.ts makes. V8's cache of each lies beside it, so whoever can change the
// cache can change the code anyway.
import { accessSync, constants, readFileSync, renameSync, writeFileSync } from "node:fs";
import { Script } from "node:vm";
import type * as Main from "./main.ts";

type Load = (name: string) => Record<string, unknown>;

/** Set by the build. V8 compares only the length of the source, so a cache's name must tell builds apart. */
declare const HOOK_BUILD: string;

type Core = typeof Main & { shared: Record<string, (() => ReturnType<Load>) | undefined> };

function readCache(path: string): Buffer | undefined {
  try {
    return readFileSync(path);
  } catch {
    return undefined;
  }
}

export function loadHook(folder: string, builtIn: Load, { writesCaches }: { writesCaches: boolean }): typeof Main {
  const loaded = new Map<string, ReturnType<Load>>();
  const uncached = new Map<string, Script>();

  function run(name: string): ReturnType<Load> {
    const filename = `${folder}/${name}`;
    const cachePath = `${filename}.${HOOK_BUILD}-${process.version}.cache`;
    const source = readFileSync(filename, "latin1");
    const cachedData = readCache(cachePath);
    const script = new Script(source, { filename, cachedData });
    if (writesCaches && (!cachedData || script.cachedDataRejected)) {
      if (uncached.size === 0) process.once("exit", writeCaches);
      uncached.set(cachePath, script);
    }
    const module = { exports: {} };
    script.runInThisContext()(module, load, filename);
    return module.exports;
  }

  function load(name: string): ReturnType<Load> {
    const exports =
      loaded.get(name) ?? (name.startsWith("./") ? (core.shared[name]?.() ?? run(name.slice(2))) : builtIn(name));
    loaded.set(name, exports);
    return exports;
  }

  /** At the end, so that each holds the functions that have been compiled. */
  function writeCaches(): void {
    try {
      accessSync(folder, constants.W_OK);
      if ([...uncached.keys()][0]?.startsWith(`${folder}/main.js`)) core.warmUp();
      for (const [path, script] of uncached) {
        writeFileSync(`${path}.${process.pid}`, script.createCachedData());
        renameSync(`${path}.${process.pid}`, path);
      }
    } catch {
      // Where the folder is read-only, the hook only starts more slowly.
    }
  }

  const core = run("main.js") as Core;
  return core;
}
