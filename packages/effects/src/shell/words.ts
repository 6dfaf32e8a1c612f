import { forEachChild, parse, type SyntaxNode, type Word, type WordPart } from "unbash";
import { opaque } from "../effect.ts";
import { type Scene, spend, TooComplex, variable } from "../scene.ts";
import { isKnown, SOME_WORD, UNKNOWN, UNREAD } from "../text.ts";
import { braceAlternatives } from "./braces.ts";
import { type Machine, record } from "./machine.ts";
import { parameterValues } from "./parameters.ts";
import { currentFolder, valuesOf } from "./variables.ts";

/** Stands for the pipe that `<(...)` names. */
export const PIPE_PATH = "/dev/fd/63";

const MOST_BRACES = 64;

/** Runs the substitutions below a node whose own value does not matter, such as arithmetic or a test. */
export function scanExpression(machine: Machine, root: SyntaxNode, scene: Scene): void {
  const pending = [root];
  for (let node = pending.pop(); node; node = pending.pop()) {
    spend(scene, 1);
    if (
      node.type === "CommandExpansion" ||
      node.type === "ArithmeticCommandExpansion" ||
      node.type === "ProcessSubstitution"
    ) {
      machine.script(node.script, scene);
      continue;
    }
    if (node.type === "ArithmeticWord" || node.type === "Word") checkSubscript(machine, node, node.value, scene);
    const changed =
      node.type === "ArithmeticBinary" && /^(?:[^=!<>]?|<<|>>)=$/.test(node.operator)
        ? node.left
        : node.type === "ArithmeticUnary" && node.operator.length === 2
          ? node.operand
          : undefined;
    if (changed?.type === "ArithmeticWord") machine.sideAssignments.push([changed.value, SOME_WORD]);
    forEachChild(node, (child) => void pending.push(child));
  }
}

/** Bash evaluates `name[$(command)]` wherever it expects a number or a variable's name, even from a quoted value. */
export function checkSubscript(machine: Machine, node: { pos: number; end: number }, text: string, scene: Scene): void {
  const value = variable(scene, text.replace(/^"?\$\{?|\}?"?$/g, "")) ?? text;
  if (/^[\w=+ -]+\[/.test(value) && /\$\(|`/.test(value)) {
    record(machine, node, [opaque(scene, UNKNOWN, "runs a command hidden in an array subscript")]);
  }
}

function partValues(machine: Machine, part: WordPart, scene: Scene): readonly string[] {
  switch (part.type) {
    case "SimpleExpansion": {
      const values = valuesOf(scene, part.text.slice(1));
      return part.text === "$@" || part.text === "$*" ? values : values.slice(0, 1);
    }
    case "ParameterExpansion": {
      const { operation } = part;
      if (part.index) checkSubscript(machine, part, part.index.text, scene);
      if (operation?.type === "Unknown" || (operation?.type === "Transform" && operation.operand.value === "P")) {
        record(machine, part, [opaque(scene, UNKNOWN, "expands a variable in a way that can run commands")]);
      }
      const values = parameterValues(scene, part, (word) => expandText(machine, word, scene));
      if (operation?.type === "Default" && operation.operator.endsWith("="))
        machine.sideAssignments.push([part.parameter, values.join(" ")]);
      return values;
    }
    case "CommandExpansion":
      return [withoutFinalNewlines(machine.script(part.script, scene).output)];
    case "ProcessSubstitution":
      machine.script(part.script, scene, part.operator === ">" ? UNKNOWN : undefined);
      return [PIPE_PATH];
    case "ArithmeticExpansion":
      scanExpression(machine, part, scene);
      return [SOME_WORD];
    case "ExtendedGlob":
      scanExpression(machine, part, scene);
      return [part.pattern.startsWith(".") && part.operator !== "!" ? ".*" : "*"];
    case "DoubleQuoted":
    case "LocaleString":
      return [joinParts(machine, part.parts, scene)];
    case "BraceExpansion":
      return [part.parts ? `{${joinParts(machine, part.parts, scene)}}` : part.text];
    case "Glob":
      return [
        part.parts?.some(({ type }) => type !== "Literal") ? `[${joinParts(machine, part.parts, scene)}]` : part.value,
      ];
    case "AnsiCQuoted":
      // Bash ends the string at a NUL.
      return [part.text.includes(UNKNOWN) ? UNKNOWN : (part.value.split("\0", 1)[0] ?? "")];
    default:
      return [part.value];
  }
}

function withoutFinalNewlines(text: string): string {
  let end = text.length;
  while (text[end - 1] === "\n") end--;
  return text.slice(0, end);
}

export function joinParts(machine: Machine, parts: readonly WordPart[], scene: Scene): string {
  let text = "";
  for (const part of parts) {
    const value = partValues(machine, part, scene).join(" ");
    spend(scene, 1 + (value.length >> 4));
    text += value;
  }
  return text;
}

function expandTilde(word: Word, value: string, scene: Scene): string {
  if (!word.text.startsWith("~")) return value;
  const [prefix, user] = /^~([\w+.-]*)(?=\/|$)/.exec(word.text) ?? [];
  if (prefix === undefined) return value;
  const folder =
    user === ""
      ? valuesOf(scene, "HOME")[0]
      : user === "+"
        ? currentFolder(scene)
        : user === "-"
          ? UNKNOWN
          : user === "root"
            ? "/root"
            : `/home/${user}`;
  return folder + value.slice(prefix.length);
}

/** A word's value where the shell does not split it: in an assignment, a here-string or a `case`. */
export function expandText(machine: Machine, word: Word, scene: Scene): string {
  return expandTilde(word, word.parts ? joinParts(machine, word.parts, scene) : word.value, scene);
}

function splitFields(value: string, scene: Scene): string[] {
  const separators = variable(scene, "IFS");
  if (separators === undefined) return value.split(/[ \t\n]+/);
  if (!isKnown(separators)) return [UNKNOWN];
  if (separators.length > 16) return [UNREAD];
  return [...separators].reduce((pieces, separator) => pieces.flatMap((piece) => piece.split(separator)), [value]);
}

function fieldsOf(machine: Machine, parts: readonly WordPart[], scene: Scene): string[] {
  const fields: string[] = [];
  let current: string | undefined;
  const add = (pieces: readonly string[], keepsEmpty: boolean): void => {
    pieces.forEach((piece, at) => {
      spend(scene, 1 + (piece.length >> 4));
      if (at > 0 && current !== undefined) fields.push(current);
      if (at > 0) current = undefined;
      if (piece !== "" || keepsEmpty) current = (current ?? "") + piece;
    });
  };
  for (const part of parts) {
    if (part.type === "DoubleQuoted") {
      if (part.parts.length === 0) add([""], true);
      for (const child of part.parts) {
        const values = partValues(machine, child, scene);
        add(child.text.includes("@") ? values : [values.join(" ")], true);
      }
    } else if (part.type.endsWith("Expansion")) {
      add(
        partValues(machine, part, scene).flatMap((value) => splitFields(value, scene)),
        false,
      );
    } else add(partValues(machine, part, scene), true);
  }
  if (current !== undefined) fields.push(current);
  return fields;
}

/** Braces expand before anything else, so each alternative is read again as source text. */
function expandBraces(machine: Machine, parts: readonly WordPart[], at: number, scene: Scene, level: number): string[] {
  if (level > MOST_BRACES) throw new TooComplex("it has too many braces");
  const textOf = (some: readonly WordPart[]): string => some.map(({ text }) => text).join("");
  const [before, after] = [textOf(parts.slice(0, at)), textOf(parts.slice(at + 1))];
  const outer = machine.source;
  const fields = braceAlternatives(parts[at]?.text ?? "").flatMap((alternative) => {
    machine.source = `: ${/^#/.test(before + alternative + after) ? "\\" : ""}${before}${alternative}${after}`;
    spend(scene, 4 + (machine.source.length >> 1));
    const { commands, errors } = parse(machine.source);
    const command = commands[0]?.command;
    if (errors?.length || commands.length > 1 || command?.type !== "Command")
      throw new TooComplex("its braces cannot be read");
    return command.args.flatMap((word) =>
      word.type === "Word" ? expandWord(machine, word, scene, level + 1) : [UNKNOWN],
    );
  });
  machine.source = outer;
  return fields;
}

/** The arguments that one word becomes. Globs stay as they are, and stand for whatever they match. */
export function expandWord(machine: Machine, word: Word, scene: Scene, level = 0): string[] {
  const { parts } = word;
  if (!parts) return [expandTilde(word, word.value, scene)];
  const brace = parts.findIndex(({ type }) => type === "BraceExpansion");
  if (brace >= 0) return expandBraces(machine, parts, brace, scene, level);
  const fields = fieldsOf(machine, parts, scene);
  if (fields[0] !== undefined) fields[0] = expandTilde(word, fields[0], scene);
  return fields;
}
