import type { Assignment, Command } from "unbash";
import type { Effect } from "#protocol";
import { effect, opaque } from "../effect.ts";
import { emptyingEffects } from "../files/file-effects.ts";
import { isDataFile } from "../files/knowledge.ts";
import type { Scene } from "../scene.ts";
import { isOneOf, UNKNOWN } from "../text.ts";
import { findBuiltin } from "./builtins.ts";
import { settingEffects, withVariable } from "./environment.ts";
import { type Machine, type Outcome, partOf, record, type ShellFunction, unchanged } from "./machine.ts";
import { outputOf } from "./output.ts";
import { findSpec, programEffects } from "./programs.ts";
import { openStreams, remember } from "./redirects.ts";
import { assign, merge, valuesOf } from "./variables.ts";
import { checkSubscript, expandText, expandWord } from "./words.ts";

function applyAssignment(machine: Machine, node: Assignment, scene: Scene, effects: Effect[]): Scene {
  const { name, value, append, index } = node;
  const before = append ? valuesOf(scene, name) : [];
  if (index) expandText(machine, index, scene);
  if (value.type === "ArrayValue") {
    const elements = value.elements.flatMap((word) => expandWord(machine, word, scene));
    return assign(
      scene,
      name,
      elements.some((element) => /^\[.*\]=/.test(element.slice(0, 200))) ? UNKNOWN : [...before, ...elements],
    );
  }
  const text = (before[0] ?? "") + expandText(machine, value, scene);
  effects.push(...settingEffects(scene, name, text));
  return withVariable(
    scene,
    name,
    index || before.length > 1 || scene.variables.has(`readonly ${name}`) ? UNKNOWN : text,
  );
}

/** Applies what expansions have assigned in passing. */
export function settle(machine: Machine, scene: Scene): Scene {
  if (machine.sideAssignments.length === 0) return scene;
  return machine.sideAssignments
    .splice(0)
    .reduce((next, [name, value]) => merge(next, assign(next, name, value)), scene);
}

function expandArguments(machine: Machine, node: Command, scene: Scene): string[] {
  const argv = node.name ? expandWord(machine, node.name, scene) : [];
  for (const word of node.args) {
    if (word.type === "Word") for (const field of expandWord(machine, word, scene)) argv.push(field);
    else if (word.value.type === "Word" && !word.index)
      argv.push(`${word.name}${word.append ? "+" : ""}=${expandText(machine, word.value, scene)}`);
    else {
      applyAssignment(machine, word, scene, []);
      argv.push(`${word.name}=${UNKNOWN}`);
    }
  }
  return argv;
}

function callFunctions(
  machine: Machine,
  definitions: readonly ShellFunction[],
  argv: readonly string[],
  scene: Scene,
  stdin?: string,
): Outcome {
  const inner = assign(scene, "@", argv.slice(1));
  // A `return` or `local` may undo any of the function's changes, so none of them is certain.
  let after = scene;
  for (const definition of definitions) {
    const { ok, failed } = machine.call(definition, inner, stdin);
    for (const end of [ok, failed])
      if (end) after = merge(after, assign(end, "@", scene.variables.get("@") ?? UNKNOWN));
  }
  return unchanged(after, UNKNOWN);
}

function run(
  machine: Machine,
  words: readonly string[],
  scenes: { outer: Scene; inner: Scene },
  stdin: string | undefined,
  effects: Effect[],
): Outcome {
  const start = words.findIndex(
    (word, at) => !isOneOf(word, "builtin command") || words[at + 1]?.startsWith("-") !== false,
  );
  const argv = words.slice(start);
  const name = argv[0] ?? "";
  const args = argv.slice(1);
  const { outer, inner } = scenes;
  const builtin = findBuiltin(name, args);
  const definitions = start === 0 ? machine.functions.get(name) : undefined;
  if (definitions) {
    if (definitions.some(({ state }) => state === "running"))
      effects.push(opaque(outer, name, `${name} calls itself, perhaps without end`));
    const outcome = callFunctions(
      machine,
      definitions.filter(({ state }) => state !== "running"),
      argv,
      inner,
      stdin,
    );
    // The definition may not have been reached, in which case the name still means the program.
    if (!builtin && !findSpec(outer, name)) return outcome;
    effects.push(...programEffects(argv, inner, stdin).filter(({ kind }) => kind !== "shell.opaque" || builtin));
    return outcome;
  }
  if (!builtin) {
    for (const made of programEffects(argv, inner, stdin)) effects.push(made);
    return unchanged(outer, outputOf(argv, stdin, inner));
  }
  const outcome = builtin({
    machine,
    name,
    args,
    scene: name === "eval" || name === "cd" ? (inner === outer ? outer : merge(inner, outer)) : outer,
    stdin,
    effects,
  });
  outer.reading.started?.push({ argv, effects: [], inScript: !!outer.inScript });
  effects.push(effect(outer, "shell.read", name, "changes only the shell's own state", { program: name }));
  return outcome;
}

/** The shell empties a file before the command starts, so one that prints nothing, or that reads the same file, loses it. */
function losesContent([name, ...args]: readonly string[], path: string): boolean {
  if (name === undefined || isOneOf(name, ": true")) return true;
  if (isOneOf(name, "echo printf"))
    return args.every((word) => word === "" || word === "-n" || (isOneOf(word, "[] {}") && isDataFile(path)));
  return (
    args.some((word) => word === path || word.endsWith(`HEAD:${path}`)) || (name === "cat" && args[0] === "/dev/null")
  );
}

/** Assignments, expansions, redirects and then the command itself, in the order that the shell takes them. */
export function runSimpleCommand(machine: Machine, node: Command, before: Scene, piped: string | undefined): Outcome {
  const argv = expandArguments(machine, node, before);
  const { effects: opened, stdin, sink } = openStreams(machine, node.redirects, before, piped);
  const effects: Effect[] = [];
  let inner = before;
  for (const prefix of node.prefix) {
    if (prefix.type !== "Assignment") continue;
    if (argv.length > 0) before.reading.exported.add(prefix.name);
    inner = applyAssignment(machine, prefix, inner, effects);
  }
  if (isOneOf(argv[0], "test [ let read printf declare unset"))
    for (const word of argv) checkSubscript(machine, node, word, before);
  const outer = settle(machine, argv.length === 0 ? inner : before);
  const outcome =
    argv.length === 0 ? unchanged(outer, stdin ?? "") : run(machine, argv, { outer, inner }, stdin, effects);
  const [part, { runs }] = [partOf(machine, node), before.reading];
  if (!machine.inTrial) runs.set(part, (runs.get(part) ?? 0) + 1);
  record(machine, node, effects);
  record(machine, node, opened);
  if (!sink) return outcome;
  if (!sink.appends && losesContent(argv, sink.path)) record(machine, node, emptyingEffects(before, sink.path));
  remember(before, sink.path, outcome.output, sink.appends);
  return { ...outcome, output: /^\/dev\/(?:std|fd)/.test(sink.path) ? UNKNOWN : "" };
}
