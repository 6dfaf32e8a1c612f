#!/usr/bin/env node
// Built as CommonJS and kept small: a host starts it before every tool call, and the ES module loader is slow to start.
import { readFileSync, renameSync, writeFileSync, writeSync } from "node:fs";
import { Script } from "node:vm";
import { quickRequire } from "#client/hook/quick-require";

/** Set by the build. V8 compares only the length of the source, so the cache's name must tell builds apart. */
declare const HOOK_BUILD: string;

const DENIED = 2;

function readCache(path: string): Buffer | undefined {
  try {
    return readFileSync(path);
  } catch {
    return undefined;
  }
}

function writeCache(path: string, script: Script): void {
  try {
    writeFileSync(`${path}.${process.pid}`, script.createCachedData());
    renameSync(`${path}.${process.pid}`, path);
  } catch {
    // Where the folder is read-only, the hook only starts more slowly.
  }
}

async function startHook(args: string[]): Promise<void> {
  const filename = `${import.meta.dirname}/hook.cjs`;
  const cachePath = `${import.meta.dirname}/hook-${HOOK_BUILD}-${process.version}.cache`;
  const cachedData = readCache(cachePath);
  const script = new Script(readFileSync(filename, "latin1"), {
    filename,
    cachedData,
  });
  // Written at the end, so that it holds the functions that this run compiled.
  if (!cachedData || script.cachedDataRejected) process.once("exit", () => writeCache(cachePath, script));
  const bundle = { exports: {} as typeof import("#client/hook/main") };
  script.runInThisContext()(bundle, quickRequire(require), filename);
  await bundle.exports.runHook(args);
}

/** Most hosts run the tool when a hook crashes. This exit code, with a reason, denies it in all of them. */
function deny(error: unknown): never {
  writeSync(2, `Holdpoint could not decide, so this did not run. ${error instanceof Error ? error.message : error}\n`);
  process.exit(DENIED);
}

const args = process.argv.slice(2);
const [name, ...rest] = args[0] === "--json" ? args.slice(1) : args;
if (name === "hook" && !rest.includes("--help") && !rest.includes("-h")) {
  process.on("uncaughtException", deny);
  startHook(rest).catch(deny);
} else {
  // A reader that leaves early, as `head` does, is no error.
  process.stdout.on("error", (error: NodeJS.ErrnoException) => process.exit(error.code === "EPIPE" ? undefined : 1));
  void import("./cli.ts").then(({ runCli }) => runCli(args));
}
