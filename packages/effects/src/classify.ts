import type { SingleAction } from "#protocol";
import { type Action, type Context, describePlace, type Effect, type Facts, type Trait } from "#protocol";
import { actionEffects } from "./actions.ts";
import { inOrder } from "./commands/git/discards.ts";
import { effect } from "./effect.ts";
import { FEW_FILES } from "./files/file-risk.ts";
import { isOwnWork } from "./files/own.ts";
import { normalise } from "./files/paths.ts";
import { onOwnPage } from "./http/own-server.ts";
import { type Collectors, type FactRequests, giveUp, type Scene, type Started, withMarkers } from "./scene.ts";
import type { ClassifierSettings } from "./settings.ts";
import { findBuiltin } from "./shell/builtins.ts";
import { shellEffects } from "./shell/interpret.ts";
import { findSpec, programEffects } from "./shell/programs.ts";
import { type Command, parseCommand } from "./spec/command.ts";
import { shown, UNKNOWN } from "./text.ts";
import { unread } from "./unread.ts";

/** Stand-ins for folders that the caller did not name, so that relative paths and `~` still have a place. */
const SOME_WORKSPACE = "/<workspace>";
const SOME_HOME = "/<home>";

/** A unit takes about a microsecond, so no action holds up the others for long. A longer action is given no more. */
const FUEL = 120_000;
/** The parts of a batch share one budget, to which each adds enough for a file. */
const FUEL_PER_PART = 200;

export function openScene(
  context: Context,
  facts: Facts,
  settings: ClassifierSettings,
  collectors: Collectors = {},
): Scene {
  const named = context.workspace ?? (context.cwd === "/" ? undefined : context.cwd);
  const workspace = named === undefined ? SOME_WORKSPACE : normalise(named);
  const scene: Scene = {
    context,
    facts,
    settings,
    reading: {
      fuel: FUEL,
      written: new Map(),
      folders: new Set(),
      worktrees: new Set(),
      links: new Map(),
      moved: new Map(),
      exported: new Set(),
      selected: new Map(),
      rewritten: new Set(),
      remotes: new Map(),
      runs: new Map(),
      inputs: { taken: [], read: new Set(), changed: new Set() },
      ...collectors,
      runsProjectCode: (program) => findSpec({ settings }, program)?.effect === "shell.run",
      shell: shellEffects,
      program: programEffects,
    },
    workspace,
    home: normalise(context.home ?? SOME_HOME),
    cwds: [context.cwd === undefined ? workspace : normalise(context.cwd)],
    variables: new Map(),
    depth: 0,
    production: false,
    exitsOnError: false,
  };
  return withMarkers(scene, [context.environment, settings.environment]);
}

/** Like effects are shown once, but a command that runs again costs again. */
function counted(effects: Effect[], { reading: { runs } }: Scene): Effect[] {
  const endless = new Set(effects.filter(({ times }) => times).map(({ part }) => part));
  return effects.map((made) => {
    const times = endless.has(made.part) ? "unknown" : (runs.get(made.part ?? "") ?? 1);
    return times === 1 ? made : { ...made, times };
  });
}

function distinct(effects: Effect[]): Effect[] {
  if (effects.length < 2) return effects;
  const byKey = new Map<string, Effect>();
  for (const made of effects) {
    const { kind, target, risk, why, program, part, host, traits, place, instructions } = made;
    byKey.set(
      `${kind}\0${target}\0${risk}\0${why}\0${program}\0${part}\0${host}\0${traits}\0${describePlace(place)}\0${instructions}`,
      made,
    );
  }
  return [...byKey.values()];
}

/** Deleting a few source files is everyday work, however many commands it is spread over. Deleting many is not. */
function withBulkDelete(effects: Effect[], scene: Scene): Effect[] {
  const deletes = effects.filter(
    ({ kind, scope, traits }) =>
      kind === "filesystem.delete" && scope === "workspace" && !traits?.includes("build-output"),
  );
  if (deletes.length <= FEW_FILES) return effects;
  const count = new Set(deletes.map(({ target }) => target)).size;
  if (count <= FEW_FILES) return effects;
  const traits: Trait[] = deletes.every(({ target }) => isOwnWork(scene, target)) ? ["total", "own"] : ["total"];
  const why = `deletes ${count} files in all`;
  return [...effects, effect(scene, "filesystem.delete", deletes[0]?.target ?? UNKNOWN, why, { count, traits })];
}

const SPLIT_IT = "Split it into smaller, simpler actions, and propose them one at a time.";

function effectsWithinBudget(action: SingleAction, scene: Scene): Effect[] {
  try {
    return withBulkDelete(distinct(counted(inOrder(onOwnPage(actionEffects(action, scene), scene)), scene)), scene);
  } catch (error) {
    giveUp(scene, error);
    return [];
  }
}

function read(
  action: Action,
  context: Context,
  facts: Facts,
  settings: ClassifierSettings,
  collectors?: Collectors,
): Effect[] {
  const budget = { fuel: FUEL };
  const open = (): Scene => openScene(context, facts, settings, collectors);
  if (action.kind !== "batch") return readSingle(action, open, budget);
  return action.parts.flatMap((part, partIndex) => {
    budget.fuel += FUEL_PER_PART;
    return readSingle(part, open, budget).map((made) => ({ ...made, partIndex }));
  });
}

function readSingle(action: SingleAction, open: () => Scene, budget: { fuel: number }): Effect[] {
  const kind = action.kind === "tool" ? "tool.opaque" : "shell.opaque";
  try {
    const scene = open();
    scene.reading.fuel = budget.fuel;
    scene.reading.inputs.action = action;
    const effects = effectsWithinBudget(action, scene);
    budget.fuel = scene.reading.fuel;
    const reason = scene.reading.unread;
    if (reason !== undefined) return [...effects, unread(`cannot be read in full: ${reason}`, SPLIT_IT, kind)];
    if (effects.length > 0) return effects;
    return [effect(scene, action.kind === "file" ? "filesystem.read" : "shell.read", "nothing", "changes nothing")];
  } catch {
    return [unread("could not be read", `${SPLIT_IT} If a simple one fails too, tell the person you work for.`, kind)];
  }
}

const LOOK_AGAIN =
  "Propose it again. If it fails the same way, correct what is named here, or tell the person you work for.";

/** What an action would do. Never throws and never returns nothing: what is not understood is dangerous. */
export function classify(action: Action, context: Context, facts: Facts, settings: ClassifierSettings): Effect[] {
  const effects = read(action, context, facts, settings);
  if (facts.failure === undefined) return effects;
  return [...effects, unread(`depends on a look-up that failed: ${shown(facts.failure, 300)}`, LOOK_AGAIN)];
}

/** Every command that an action would start, at any depth. */
export function commandsIn(action: Action, context: Context, facts: Facts, settings: ClassifierSettings): Command[] {
  const started: Started[] = [];
  read(action, context, facts, settings, { started });
  return started.flatMap((each) => parseCommand(openScene(context, facts, settings), each));
}

/** The facts that bear on an action, given those already known. A script's text can lead to further requests. */
export function requestFacts(
  action: Action,
  context: Context,
  facts: Facts,
  settings: ClassifierSettings,
): FactRequests {
  const requests: FactRequests = {
    realPaths: new Set(),
    usualPaths: new Set(),
    contents: new Set(),
    untracked: new Set(),
    own: new Set(),
    folders: new Set(),
    ports: new Set(),
    scripts: new Set(),
    variables: new Set(),
    places: new Set(),
    instructions: new Map(),
    surroundings: new Set(),
  };
  read(action, context, facts, settings, { requests });
  return requests;
}

/** Whether a spec or a shell builtin has this name. */
export function knowsProgram(name: string, settings: ClassifierSettings): boolean {
  return findSpec({ settings }, name) !== undefined || findBuiltin(name, []) !== undefined;
}
