import type { ParameterExpansionPart, ParameterOperation, Word } from "unbash";
import { isGlob } from "../files/paths.ts";
import { type Scene, spend } from "../scene.ts";
import { holdsSecret, isKnown, matchesWildcard, SECRET, SOME_WORD, UNKNOWN, UNREAD } from "../text.ts";
import { valuesOf } from "./variables.ts";

type Expand = (word: Word) => string;

/** `${x#p}` and its kin. On a glob that stands for file names, the result is a glob that covers every outcome. */
function trim(value: string, operator: string, pattern: string): string {
  const fromStart = operator.startsWith("#");
  if (isGlob(value) && !/[*?[/]/.test(pattern) && !(fromStart ? value.startsWith(pattern) : value.endsWith(pattern)))
    return value;
  if (pattern.includes("[")) return UNKNOWN;
  if (value.length > 256 || pattern.length > 64) return UNREAD;
  const lengths = Array.from({ length: value.length + 1 }, (_, length) => length);
  const cut = (operator.length === 2 ? lengths.reverse() : lengths).find((length) =>
    matchesWildcard(pattern, fromStart ? value.slice(0, length) : value.slice(value.length - length)),
  );
  return fromStart ? value.slice(cut ?? 0) : value.slice(0, value.length - (cut ?? 0));
}

function withDefault(value: string, operator: string, fallback: string): string {
  if (operator.endsWith("?")) return value;
  if (operator.endsWith("+"))
    return !isKnown(value)
      ? /^[\w ]*$/.test(fallback)
        ? SOME_WORD
        : UNKNOWN
      : value || operator === "+"
        ? fallback
        : "";
  if (value === "") return operator.startsWith(":") ? fallback : UNKNOWN;
  if (value !== UNKNOWN) return value;
  // The default is what most often runs, so its name is kept where it can only add concern.
  return holdsSecret(fallback) ? SECRET : UNKNOWN + (/^[\w./~-]+$/.test(fallback) ? `/${fallback}` : "");
}

function operate(value: string, operation: ParameterOperation, operands: readonly string[]): string {
  const [first = "", second] = operands;
  if (operation.type === "Default") return withDefault(value, operation.operator, first);
  if (holdsSecret(value)) return SECRET;
  if (!isKnown(value) || !operands.every(isKnown)) return value.includes(UNREAD) ? UNREAD : UNKNOWN;
  switch (operation.type) {
    case "Remove":
      return trim(value, operation.operator, first);
    case "Replace":
      if (isGlob(first) || first === "" || second?.includes("&")) return UNKNOWN;
      if (value.length * (second?.length ?? 0) > 1e5) return UNREAD;
      if (operation.operator === "//") return value.split(first).join(second);
      return operation.operator === "/" ? value.replace(first, () => second ?? "") : UNKNOWN;
    case "Slice":
      if (!operands.every((operand) => /^\d+$/.test(operand)) || isGlob(value)) return UNKNOWN;
      return value.slice(Number(first), second === undefined ? undefined : Number(first) + Number(second));
    case "CaseModification":
      if (first !== "" || operation.operator.length === 1) return UNKNOWN;
      return operation.operator === "^^" ? value.toUpperCase() : value.toLowerCase();
    default:
      return UNKNOWN;
  }
}

function operandsOf(operation: ParameterOperation): (Word | undefined)[] {
  if (operation.type === "Replace") return [operation.pattern, operation.replacement];
  if (operation.type === "Slice") return [operation.offset, operation.length];
  return "operand" in operation ? [operation.operand] : [];
}

/** The values of `${...}`: several for `${list[@]}`, otherwise one. */
export function parameterValues(scene: Scene, part: ParameterExpansionPart, expand: Expand): readonly string[] {
  const { operation, prefix } = part;
  const index = part.index && expand(part.index);
  const operands = operation ? operandsOf(operation).flatMap((word) => (word ? [expand(word)] : [])) : [];
  if (prefix === "#") return [SOME_WORD];
  let values = valuesOf(scene, part.parameter);
  const whole = index === "@" || index === "*" || part.parameter === "@" || part.parameter === "*";
  if (prefix === "!") {
    if (whole || operation) return [UNKNOWN];
    // A variable that is only named at run time may be any of the secret ones.
    return /^\w+$/.test(values[0] ?? "") ? valuesOf(scene, values[0] ?? "") : [SECRET];
  }
  if (!whole)
    values = [
      /^\d+$/.test(index ?? "0")
        ? (values[Number(index ?? 0)] ?? UNKNOWN)
        : values.some(holdsSecret)
          ? SECRET
          : UNKNOWN,
    ];
  if (!operation) return values;
  spend(scene, values.length * 16);
  return whole && operation.type === "Slice" ? [UNKNOWN] : values.map((value) => operate(value, operation, operands));
}
