import type { Effect } from "#protocol";
import type { Scene, Started } from "../scene.ts";
import { findSpec } from "../shell/programs.ts";
import { shown, UNKNOWN } from "../text.ts";
import { readOperands } from "./arguments.ts";
import { findRoutes, type Route } from "./subcommands.ts";

/** One command as its program reads it, whatever its quoting and the order or clustering of its flags. */
export interface Command {
  program: string;
  subcommands: string[];
  flags: { name: string; value?: string }[];
  operands: string[];
  /** False if some word is only known at run time. */
  isKnown: boolean;
  /** For people to read. */
  text: string;
  /** Without those of the commands that it starts in turn. */
  effects: Effect[];
  /** It is in one of the project's scripts, and not in the action's own text. */
  inScript: boolean;
}

/** `-rf` is recorded whole, beside its letters. */
function isCluster({ spec }: Route, name: string): boolean {
  return !spec.longFlags && /^-[^-]./.test(name);
}

/** Every plausible reading. Nearly always there is one. */
export function parseCommand(scene: Scene, { argv, effects, inScript }: Started): Command[] {
  const [program = "", ...args] = argv;
  const spec = findSpec(scene, program) ?? { program, examples: [] };
  return findRoutes(scene, spec, args).map((route) => {
    const { operands } = readOperands(route, route.rest);
    return {
      program: program.toLowerCase(),
      subcommands: route.path,
      flags: route.flags.filter(({ name, role }) => role || !isCluster(route, name)),
      operands,
      isKnown: !args.some((word) => word.includes(UNKNOWN)),
      text: shown(argv.join(" ")),
      effects,
      inScript,
    };
  });
}
