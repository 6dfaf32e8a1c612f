import { homedir } from "node:os";
import { resolve } from "node:path";
import { type ClassifierSettings, requestFacts } from "#effects";
import type { Action, Context, Facts } from "#protocol";
import { countContents } from "./contents.ts";
import { realPathOf, scriptAt } from "./files.ts";
import { currentBranch, pushBranch } from "./git.ts";
import { cloudProfile, kubeContext } from "./surroundings.ts";

/** A script may name another, and a link may lead to more files. */
const MOST_ROUNDS = 5;
/** Limits for one action, which keep the answer quick and the proposal within its size. */
const MOST = { realPaths: 2000, contents: 24, scripts: 48 };
const MOST_SCRIPT_TEXT = 128 * 1024;

/** Undefined unless a symlink redirects the path. A workspace that is itself reached by a link keeps its given name. */
async function redirection(path: string, workspace: string | undefined): Promise<string | undefined> {
  if (/^\/(?:dev|proc)\//.test(path)) return undefined;
  let real = await realPathOf(path);
  if (real !== resolve(path) && workspace !== undefined) {
    const realWorkspace = await realPathOf(workspace);
    if (`${real}/`.startsWith(`${realWorkspace}/`)) real = resolve(workspace) + real.slice(realWorkspace.length);
  }
  return real === resolve(path) ? undefined : real;
}

/** Looks up only what bears on this action, and never runs the project's code. What cannot be found is left out. */
export async function gatherFacts(action: Action, context: Context, settings: ClassifierSettings): Promise<Facts> {
  const facts: Facts = {};
  const folder = context.cwd ?? context.workspace;
  const home = context.home ?? homedir();
  const asked = {
    realPaths: new Set<string>(),
    contents: new Set<string>(),
    scripts: new Set<string>(),
    surroundings: new Set<string>(),
  };
  const surroundings = {
    branch: async () => folder && currentBranch(folder),
    pushBranch: async () => folder && pushBranch(folder),
    kubeContext: () => kubeContext(home),
    cloudProfile: () => cloudProfile(home),
  };
  let scriptText = 0;
  const smallScript = async (key: string): Promise<string | undefined> => {
    const text = await scriptAt(key);
    scriptText += text?.length ?? 0;
    return scriptText <= MOST_SCRIPT_TEXT ? text : undefined;
  };
  for (let round = 0, learnt = true; learnt && round < MOST_ROUNDS; round++) {
    const requests = requestFacts(action, context, facts, settings);
    learnt = false;
    const fill = async <Value>(
      table: keyof typeof MOST,
      lookUp: (key: string) => Promise<Value | undefined>,
    ): Promise<void> => {
      const keys = [...requests[table]].filter(
        (key) => asked[table].size < MOST[table] && !asked[table].has(key) && asked[table].add(key),
      );
      const found = await Promise.all(keys.map(async (key) => [key, await lookUp(key)] as const));
      const entries = found.filter(([, value]) => value !== undefined);
      if (entries.length === 0) return;
      Object.assign(facts, { [table]: { ...facts[table], ...Object.fromEntries(entries) } });
      learnt ||= table !== "contents";
    };
    const names = [...requests.surroundings].filter(
      (name) => !asked.surroundings.has(name) && asked.surroundings.add(name),
    );
    await Promise.all([
      fill("realPaths", (path) => redirection(path, context.workspace ?? context.cwd)),
      fill("contents", countContents),
      fill("scripts", smallScript),
      ...names.map(async (name) => {
        const value = await surroundings[name]();
        if (value) facts[name] = value;
      }),
    ]);
  }
  return facts;
}
