import type { Function as FunctionNode, ParsedScript } from "unbash";
import type { Effect } from "#protocol";
import type { Scene } from "../scene.ts";
import { shown } from "../text.ts";

/** What is known after a command: the scene if it succeeded, if it failed, and what it printed. */
export interface Outcome {
  /** Undefined where that cannot happen, or where the shell has exited. */
  ok: Scene | undefined;
  failed: Scene | undefined;
  output: string;
}

export interface ShellFunction {
  node: FunctionNode;
  source: string;
  scene: Scene;
  state: "defined" | "running" | "called";
}

/** One shell, as it works through a script. */
export interface Machine {
  readonly effects: Effect[];
  /** Every definition of each name, since which one holds may depend on a condition. */
  readonly functions: Map<string, ShellFunction[]>;
  /** The text that node positions refer to. */
  source: string;
  nesting: number;
  /** How many times the `for` loops around this point would pass through it. */
  passes: number;
  /** A loop is finding out whether its items matter, so those inside it are not followed item by item. */
  inTrial: boolean;
  /** Variables that an expansion such as `${x:=1}` or `$((x = 1))` has set, with their values. */
  readonly sideAssignments: [name: string, value: string][];
  /** Commands kept for later by `trap` or `alias`. */
  readonly deferred: { command: string; scene: Scene }[];
  script(script: ParsedScript | undefined, scene: Scene, stdin?: string): Outcome;
  text(text: string, scene: Scene, stdin?: string): Outcome;
  call(definition: ShellFunction, scene: Scene, stdin?: string): Outcome;
}

export function unchanged(scene: Scene, output = ""): Outcome {
  return { ok: scene, failed: scene, output };
}

type Span = { pos: number; end: number };

export const partOf = (machine: Machine, node: Span): string => shown(machine.source.slice(node.pos, node.end), 999);

/** Keeps effects, noting the part of the source that has them. */
export function record(machine: Machine, node: Span, effects: readonly Effect[]): void {
  if (effects.length === 0) return;
  const part = partOf(machine, node);
  for (const made of effects) {
    made.part ??= part;
    machine.effects.push(made);
  }
}
