// An abstract interpreter: it follows every path through a script, and runs none.

import type {
  AndOr,
  Case,
  CompoundList,
  For,
  If,
  ParsedScript,
  Pipeline,
  PipelineNode,
  Select,
  Statement,
} from "unbash";
import { parse } from "unbash";
import { type Effect, MAX_NESTING } from "#protocol";
import { effect, notUnderstood } from "../effect.ts";
import { giveUp, type Scene, spend, TooComplex } from "../scene.ts";
import { UNKNOWN } from "../text.ts";
import { relyOn } from "../unread.ts";
import { filtersEnvironment } from "./filtered-environment.ts";
import { repeat, runLoop } from "./loops.ts";
import { type Machine, type Outcome, record, type ShellFunction, unchanged } from "./machine.ts";
import { parsingCost } from "./parsing-cost.ts";
import { openStreams, remember } from "./redirects.ts";
import { runSimpleCommand, settle } from "./simple-command.ts";
import { assign, merge, valuesOf } from "./variables.ts";
import { expandText, expandWord, scanExpression } from "./words.ts";

type Node = PipelineNode | AndOr | CompoundList;
type Input = string | undefined;

function either(a: Scene | undefined, b: Scene | undefined): Scene | undefined {
  return a && b ? merge(a, b) : (a ?? b);
}

function afterwards({ ok, failed }: Outcome, fallback: Scene): Scene {
  return either(ok, failed) ?? fallback;
}

function runList(machine: Machine, statements: readonly Statement[], start: Scene, stdin: Input): Outcome {
  let outcome = unchanged(start);
  let scene = start;
  let output = "";
  for (const { command, background } of statements) {
    const result = runNode(machine, command, scene, stdin);
    outcome = background ? unchanged(scene) : result;
    output += result.output;
    // Code after an `exit` is judged too, since a wrong belief that it cannot run would hide it.
    const stops = scene.exitsOnError && command.type === "Command";
    scene = stops ? (outcome.ok ?? scene) : afterwards(outcome, scene);
  }
  return { ...outcome, output };
}

/** `set -e` has no force in a condition. */
function runCondition(machine: Machine, node: Node, scene: Scene, stdin: Input): Outcome {
  if (!scene.exitsOnError) return runNode(machine, node, scene, stdin);
  const { ok, failed, output } = runNode(machine, node, { ...scene, exitsOnError: false }, stdin);
  const restored = (end: Scene | undefined): Scene | undefined =>
    end && { ...end, exitsOnError: node.type === "Command" };
  return { ok: restored(ok), failed: restored(failed), output };
}

function runAndOr(machine: Machine, { commands, operators }: AndOr, scene: Scene, stdin: Input): Outcome {
  let outcome: Outcome = { ok: scene, failed: undefined, output: "" };
  commands.forEach((command, at) => {
    const onFailure = operators[at - 1] === "||";
    const next = runCondition(
      machine,
      command,
      (onFailure ? outcome.failed : outcome.ok) ?? afterwards(outcome, scene),
      stdin,
    );
    const output = outcome.output === "" && !onFailure ? next.output : next.output === "" ? outcome.output : UNKNOWN;
    outcome = onFailure
      ? { ok: either(outcome.ok, next.ok), failed: next.failed, output }
      : { ok: next.ok, failed: either(next.failed, outcome.failed), output };
  });
  return outcome;
}

function runPipeline(machine: Machine, { commands, prefixes }: Pipeline, scene: Scene, stdin: Input): Outcome {
  let last = unchanged(scene);
  commands.forEach((command, at) => {
    if (at === 0 && machine.functions.size === 0 && filtersEnvironment(commands)) {
      record(machine, command, [
        effect(scene, "shell.read", "environment", "lists variables that are not secret", { program: "env" }),
      ]);
      last = unchanged(scene, UNKNOWN);
    } else last = runCondition(machine, command, scene, at === 0 ? stdin : last.output);
  });
  // Zsh runs the last command of a pipeline in the shell itself, and bash does not.
  if (commands.length > 1) return unchanged(merge(scene, afterwards(last, scene)), last.output);
  const negated = prefixes.filter(({ type }) => type === "Negation").length % 2 === 1;
  return negated ? { ok: last.failed, failed: last.ok, output: last.output } : last;
}

function runIf(machine: Machine, node: If, scene: Scene, stdin: Input): Outcome {
  let remaining = scene;
  let end: Scene | undefined;
  for (const { clause, then } of [node, ...node.elif]) {
    const { ok, failed } = runCondition(machine, clause, remaining, stdin);
    const branch = runNode(machine, then, ok ?? remaining, stdin);
    end = either(end, either(branch.ok, branch.failed));
    remaining = failed ?? remaining;
  }
  const otherwise = node.else ? runNode(machine, node.else, remaining, stdin) : unchanged(remaining);
  return unchanged(either(end, either(otherwise.ok, otherwise.failed)) ?? scene, UNKNOWN);
}

function runCase(machine: Machine, node: Case, scene: Scene, stdin: Input): Outcome {
  expandText(machine, node.word, scene);
  let end = scene;
  let fallsThrough = false;
  for (const { pattern, body, terminator } of node.items) {
    for (const word of pattern) expandText(machine, word, scene);
    end = merge(end, afterwards(runNode(machine, body, fallsThrough ? end : scene, stdin), scene));
    fallsThrough = terminator?.includes("&") ?? false;
  }
  return unchanged(end, UNKNOWN);
}

function runFor(machine: Machine, node: For | Select, start: Scene, stdin: Input): Outcome {
  const values = node.wordlist?.flatMap((word) => expandWord(machine, word, start)) ?? valuesOf(start, "@");
  const loop = {
    name: node.name.value,
    items: values.length > 0 ? values : [UNKNOWN],
    body: machine.source.slice(node.body.pos, node.body.end),
    round: (from: Scene): Scene => afterwards(runNode(machine, node.body, from, stdin), from),
  };
  return unchanged(runLoop(machine, loop, start), UNKNOWN);
}

function runCompound(machine: Machine, node: Exclude<Node, { type: "Command" }>, scene: Scene, stdin: Input): Outcome {
  switch (node.type) {
    case "CompoundList":
      return runList(machine, node.commands, scene, stdin);
    case "AndOr":
      return runAndOr(machine, node, scene, stdin);
    case "Pipeline":
      return runPipeline(machine, node, scene, stdin);
    case "If":
      return runIf(machine, node, scene, stdin);
    case "Case":
      return runCase(machine, node, scene, stdin);
    case "For":
    case "Select":
      return runFor(machine, node, scene, stdin);
    case "While": {
      const round = (from: Scene): Scene => {
        const tested = afterwards(runCondition(machine, node.clause, from, stdin), from);
        return merge(tested, afterwards(runNode(machine, node.body, tested, stdin), tested));
      };
      return unchanged(repeat(machine, scene, round), UNKNOWN);
    }
    case "ArithmeticFor": {
      for (const part of [node.initialize, node.test, node.update]) if (part) scanExpression(machine, part, scene);
      const counting = machine.sideAssignments
        .splice(0)
        .reduce((next, [name, value]) => assign(next, name, value), scene);
      return unchanged(
        repeat(machine, counting, (from) => afterwards(runNode(machine, node.body, from, stdin), from)),
        UNKNOWN,
      );
    }
    case "BraceGroup":
      return runList(machine, node.body.commands, scene, stdin);
    case "Subshell":
    case "Coproc":
      return unchanged(scene, runNode(machine, node.body, scene, node.type === "Coproc" ? UNKNOWN : stdin).output);
    case "Redirected": {
      const streams = openStreams(machine, node.redirects, scene, stdin);
      record(machine, node, streams.effects);
      const outcome = runNode(machine, node.command, scene, streams.stdin);
      if (streams.sink) remember(scene, streams.sink.path, outcome.output, streams.sink.appends);
      // If a redirect fails, the command does not run.
      return { ok: outcome.ok, failed: either(outcome.failed, scene), output: streams.sink ? UNKNOWN : outcome.output };
    }
    case "Function": {
      const definitions = machine.functions.get(node.name.value) ?? [];
      spend(scene, definitions.length);
      if (!definitions.some((known) => known.node === node))
        definitions.push({ node, source: machine.source, scene, state: "defined" });
      machine.functions.set(node.name.value, definitions);
      return unchanged(scene);
    }
    default:
      scanExpression(machine, node, scene);
      return unchanged(settle(machine, scene));
  }
}

function runNode(machine: Machine, node: Node, scene: Scene, stdin: Input): Outcome {
  spend(scene, 1);
  // A level of nesting in the source is up to three levels of the tree.
  if (++machine.nesting > MAX_NESTING * 3) throw new TooComplex(`it nests more than ${MAX_NESTING} levels deep`);
  const outcome =
    node.type === "Command" ? runSimpleCommand(machine, node, scene, stdin) : runCompound(machine, node, scene, stdin);
  machine.nesting--;
  return outcome;
}

function withSource(machine: Machine, source: string, run: () => Outcome): Outcome {
  const outer = machine.source;
  machine.source = source;
  const outcome = run();
  machine.source = outer;
  return outcome;
}

function runScript(machine: Machine, script: ParsedScript | undefined, scene: Scene, stdin: Input): Outcome {
  if (!script) throw new TooComplex(`it nests more than ${MAX_NESTING} levels deep`);
  return withSource(machine, script.source ?? machine.source, () => {
    const [error] = script.errors ?? [];
    // The parser skips what lies deeper than its own limit.
    if (script.errors?.some(({ message }) => message.endsWith("nesting depth exceeded")))
      giveUp(scene, new TooComplex("it nests too deeply"));
    if (error)
      record(machine, script, [
        notUnderstood(scene, UNKNOWN, `is not valid shell (${error.message})`, "Correct the syntax."),
      ]);
    return runList(machine, script.commands, scene, stdin);
  });
}

function newMachine(effects: Effect[]): Machine {
  const machine: Machine = {
    effects,
    functions: new Map(),
    source: "",
    nesting: 0,
    passes: 1,
    inTrial: false,
    sideAssignments: [],
    deferred: [],
    script: (script, scene, stdin) => runScript(machine, script, scene, stdin),
    text(text, scene, stdin): Outcome {
      spend(scene, parsingCost(text));
      return withSource(machine, text, () => runScript(machine, parse(text), scene, stdin));
    },
    call(definition: ShellFunction, scene, stdin): Outcome {
      definition.state = "running";
      const outcome = withSource(machine, definition.source, () =>
        runCondition(machine, definition.node.body, scene, stdin),
      );
      definition.state = "called";
      return outcome;
    },
  };
  return machine;
}

/** Traps run as the shell ends, and a function that nothing called may yet be called by the next command. */
function runDeferred(machine: Machine, start: Scene, end: Scene): void {
  for (const { command, scene } of machine.deferred) machine.text(command, end === start ? scene : merge(scene, end));
  if (machine.functions.size === 0) return;
  for (const definition of [...machine.functions.values()].flat()) {
    if (definition.state === "defined" && !start.inScript)
      machine.call(definition, assign(definition.scene, "@", UNKNOWN));
  }
}

/** The effects of a script in a shell of its own. If it proves too complex, what was found so far still counts. */
export function shellEffects(text: string, scene: Scene, stdin?: string): Effect[] {
  const effects: Effect[] = [];
  const machine = newMachine(effects);
  if (text.includes(UNKNOWN)) {
    relyOn(scene, text);
    const safer = "Save the code to a file, read it, then run it.";
    effects.push(
      notUnderstood(scene, UNKNOWN, "runs shell code that is downloaded, decoded or assembled at run time", safer),
    );
    if (text.startsWith(UNKNOWN) && !text.includes(" ")) return effects;
  }
  try {
    const start = scene.exitsOnError ? { ...scene, exitsOnError: false } : scene;
    runDeferred(machine, start, afterwards(machine.text(text, start, stdin), start));
  } catch (error) {
    giveUp(scene, error);
  }
  return effects;
}
