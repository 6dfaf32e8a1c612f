import { homedir } from "node:os";
import { resolve } from "node:path";
import { type ClassifierSettings, type InstructionUse, requestFacts } from "#effects";
import { type Action, type Context, type Facts, isWithin, MAX_PROPOSAL_BYTES, messageOf } from "#protocol";
import { countContents, findOwn } from "./contents.ts";
import { realPathOf, scriptAt, TOO_LARGE } from "./files.ts";
import { currentBranch, pushBranch } from "./git.ts";
import { gatherInstructions } from "./instructions.ts";
import type { SessionView } from "./session.ts";
import { cloudProfile, kubeContext, placeAt, variableIn } from "./surroundings.ts";
import { folderAt } from "./trees.ts";
import { untrackedAt } from "./untracked.ts";
import { type Move, movesIn, usualPath } from "./usual-paths.ts";
import { type FileView, pathsBehind } from "./view.ts";

/** A script may name another, and a link may lead to more files. */
const MOST_ROUNDS = 16;
const MOST_SECONDS = 6;
/** Leaves room in the proposal for the action. */
const MOST_BYTES = MAX_PROPOSAL_BYTES * 0.75;
/** Keeps well within the limit on open files. */
const AT_ONCE = 32;

interface GatherOptions extends FileView {
  /** The variables that the action will run with, where they are not this process's own. */
  env?: NodeJS.ProcessEnv;
  session?: SessionView;
}

/** Undefined unless a symlink redirects the path. A workspace that is itself reached by a link keeps its given name. */
async function redirection(path: string, workspace: string | undefined, view: FileView): Promise<string | undefined> {
  if (/^\/(?:dev|proc)\//.test(path)) return undefined;
  let real = await realPathOf(path, view.standIns && ((seen) => pathsBehind(seen, view, workspace ?? "/")));
  if (real !== resolve(path) && workspace !== undefined) {
    const realWorkspace = await realPathOf(workspace);
    if (realWorkspace !== "/" && isWithin(real, realWorkspace))
      real = resolve(workspace) + real.slice(realWorkspace.length);
  }
  return real === resolve(path) ? undefined : real;
}

function checkSize(facts: Facts): void {
  if (Buffer.byteLength(JSON.stringify(facts)) > MOST_BYTES)
    throw new Error("it reaches more scripts and paths than one proposal holds");
}

/** Adds to `facts` until nothing more bears on the action. A look-up gives undefined for what is not there, and throws if it fails. */
async function lookUp(
  action: Action,
  context: Context,
  settings: ClassifierSettings,
  facts: Facts,
  checkTime: () => void,
  { env = process.env, session, ...view }: GatherOptions,
): Promise<void> {
  const folder = context.cwd ?? context.workspace;
  const home = context.home ?? homedir();
  const surroundings = {
    branch: async () => folder && currentBranch(folder),
    pushBranch: async () => folder && pushBranch(folder),
    kubeContext: () => kubeContext({ home, env }),
    cloudProfile: () => cloudProfile({ home, env }),
    page: async () => session?.page?.(),
  };
  const asked = new Set<string>();
  const unasked = <Key extends string>(table: string, keys: Set<Key>): Key[] =>
    [...keys].filter((key) => !asked.has(`${table} ${key}`) && asked.add(`${table} ${key}`));
  let learnt = true;
  const learn = (found: Facts): void => {
    Object.assign(facts, found);
    learnt = true;
  };
  const fill = async <
    Table extends "realPaths" | "usualPaths" | "scripts" | "variables" | "places" | "folders" | "ports" | "untracked",
  >(
    table: Table,
    keys: Set<string>,
    find: (key: string) => Promise<NonNullable<Facts[Table]>[string] | undefined>,
  ): Promise<void> => {
    for (const left = unasked(table, keys); left.length > 0; checkTime()) {
      const found = await Promise.all(left.splice(0, AT_ONCE).map(async (key) => [key, await find(key)] as const));
      const entries = found.filter(([, value]) => value !== undefined);
      if (entries.length > 0) learn({ [table]: { ...facts[table], ...Object.fromEntries(entries) } });
    }
  };
  const script = async (key: string): Promise<string | undefined> => {
    let text: Awaited<ReturnType<typeof scriptAt>>;
    for (const path of pathsBehind(key, view, context.workspace ?? "/")) text ??= await scriptAt(path);
    if (text !== TOO_LARGE) return text;
    learn({ largeScripts: [...(facts.largeScripts ?? []), key].sort() });
    return undefined;
  };
  const count = async (targets: string[]): Promise<void> => {
    if (targets.length === 0) return;
    const behind = (target: string): string[] => pathsBehind(target, view, context.workspace ?? "/");
    const counted = await countContents(targets.flatMap(behind), checkTime);
    // The larger count stands, since a workspace under the machine's /tmp is also under the private one.
    const largest = targets.flatMap((target) =>
      behind(target)
        .flatMap((path) => counted[path] ?? [])
        .sort((first, second) => second.files - first.files)
        .slice(0, 1)
        .map((contents) => [target, contents] as const),
    );
    learn({ contents: { ...facts.contents, ...Object.fromEntries(largest) } });
  };

  const findOwnAt = async (targets: string[]): Promise<void> => {
    const work = targets.length > 0 ? await session?.work?.() : undefined;
    const own = work && (await findOwn(targets, work, checkTime));
    if (own && Object.keys(own).length > 0) learn({ own: { ...facts.own, ...own } });
  };

  let moves: Move[] | undefined;
  const usual = async (path: string): Promise<string | undefined> => {
    moves ??= movesIn({ home, env }, context.workspace ?? context.cwd);
    return usualPath(path, moves);
  };

  let sources = new Map<string, InstructionUse>();
  for (let round = 0; learnt; round++) {
    if (round === MOST_ROUNDS) throw new Error("its scripts and links lead through too many others");
    const requests = requestFacts(action, context, facts, settings);
    sources = requests.instructions;
    learnt = false;
    await Promise.all([
      fill("realPaths", requests.realPaths, (path) => redirection(path, context.workspace ?? context.cwd, view)),
      fill("usualPaths", requests.usualPaths, usual),
      fill("scripts", requests.scripts, script),
      fill("variables", requests.variables, async (name) => variableIn(env, name)),
      fill("places", requests.places, (key) => placeAt(key, { home, env })),
      fill("folders", requests.folders, (path) => folderAt(path, context.workspace, home)),
      fill("ports", requests.ports, async (port) => session?.port?.(Number(port))),
      fill("untracked", requests.untracked, (key) => untrackedAt(key, session)),
      count(unasked("contents", requests.contents)),
      findOwnAt(unasked("own", requests.own)),
      ...unasked("surroundings", requests.surroundings).map(async (name) => {
        const value = await surroundings[name]();
        if (value) learn({ [name]: value });
      }),
    ]);
    if (learnt) checkSize(facts);
  }
  // These change only an effect's digest and namespace, so they lead to no further request.
  if (sources.size === 0) return;
  const instructions = await gatherInstructions(sources, context, settings, view, checkTime);
  if (Object.keys(instructions).length > 0) checkSize(Object.assign(facts, { instructions }));
}

/**
 * Looks up only what bears on this action, and never runs the project's code. What is not there is left out. If a
 * look-up fails, is slow or reaches a limit, the answer is only `failure`, which blocks the action.
 */
export async function gatherFacts(
  action: Action,
  context: Context,
  settings: ClassifierSettings,
  options: GatherOptions = {},
): Promise<Facts> {
  const facts: Facts = {};
  let timer: NodeJS.Timeout | undefined;
  let isOver = false;
  const late = (): Error => new Error(`looking took more than ${MOST_SECONDS} seconds`);
  const deadline = new Promise<never>((_resolve, reject) => {
    timer = setTimeout(() => reject(late()), MOST_SECONDS * 1000);
  });
  // Ends the look-ups that are still under way once there is an answer.
  const checkTime = (): void => {
    if (isOver) throw late();
  };
  try {
    await Promise.race([lookUp(action, context, settings, facts, checkTime, options), deadline]);
    return facts;
  } catch (error) {
    return { failure: messageOf(error).slice(0, 300) };
  } finally {
    isOver = true;
    clearTimeout(timer);
  }
}
