import { type ASTNode, Environment } from "@marcbachmann/cel-js";
import { RE2JS } from "re2js";
import { type Action, AT_RUN_TIME, type Effect, EVERY, heldNumber, messageOf, PLACE_PARTS, UNSEEN } from "#protocol";
import type { Condition, Situation } from "../deciding/model.ts";
import { isProduction } from "../deciding/situation.ts";
import { hostOf, programOf } from "../match/target.ts";

const ACTION_TEXTS = [
  "kind",
  "command",
  "op",
  "path",
  "to",
  "method",
  "url",
  "statement",
  "database",
  "server",
  "name",
  "text",
];
const CONTEXT_TEXTS = ["workspace", "cwd", "home", "branch", "platform", "environment"];

function textFields(names: readonly string[], value: string): Record<string, string> {
  return Object.fromEntries(names.map((name) => [name, value]));
}

interface MacroCall {
  receiver: ASTNode;
  args: ASTNode[];
}

interface Macro {
  async: false;
  typeCheck(
    checker: { check(node: ASTNode, scope: unknown): { name: string }; getType(name: string): unknown },
    macro: Macro,
    scope: unknown,
  ): unknown;
  evaluate(evaluator: { run(node: ASTNode, scope: unknown): unknown }, macro: Macro, scope: unknown): boolean;
}

/** `text.matches("pattern")` on RE2, which takes linear time. The library's own backtracks. */
function matchesMacro({ receiver, args: [pattern] }: MacroCall): Macro {
  if (pattern?.op !== "value" || typeof pattern.args !== "string") throw new Error("matches() takes a quoted pattern");
  const expression = RE2JS.compile(pattern.args);
  return {
    async: false,
    typeCheck(checker, _macro, scope): unknown {
      if (!["string", "dyn"].includes(checker.check(receiver, scope).name)) throw new Error("matches() works on text");
      return checker.getType("bool");
    },
    evaluate(evaluator, _macro, scope): boolean {
      const text = evaluator.run(receiver, scope);
      if (typeof text !== "string") throw new Error("matches() works on text");
      return expression.test(text);
    },
  };
}

export function createEnvironment(): Environment {
  const effect = {
    ...textFields(["kind", "target", "scope", "risk", "program", "host"], "string"),
    place: textFields(PLACE_PARTS, "string"),
    network: "bool",
    production: "bool",
    count: "int",
    traits: "list<string>",
  };
  return (
    new Environment()
      .registerVariable({ name: "effect", schema: effect })
      .registerVariable({
        name: "action",
        schema: { ...textFields(ACTION_TEXTS, "string"), arguments: "map<string, dyn>" },
      })
      .registerVariable({ name: "context", schema: textFields(CONTEXT_TEXTS, "string") })
      .registerVariable("agent", "string")
      .registerVariable("groups", "list<string>")
      .registerVariable("on_behalf_of", "string")
      .registerVariable("now", "google.protobuf.Timestamp")
      // The library refuses a second `matches` on strings. A macro is found by name alone, so this one takes every call.
      .registerFunction("list.matches(ast): bool", matchesMacro)
  );
}

const NO_ACTION = { ...textFields(ACTION_TEXTS, ""), arguments: {} };
const NO_CONTEXT = textFields(CONTEXT_TEXTS, "");

/** A whole number that a double cannot hold compares exactly, as an integer. */
function withNumbers(value: unknown): unknown {
  const literal = heldNumber(value);
  if (literal) return /^-?\d+$/.test(literal) ? BigInt(literal) : Number(literal);
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(withNumbers);
  return Object.fromEntries(Object.entries(value).map(([key, field]) => [key, withNumbers(field)]));
}

function actionVariable(action: Action): object {
  if (action.kind === "tool") return { ...NO_ACTION, ...action, arguments: withNumbers(action.arguments) };
  return { ...NO_ACTION, ...action, ...(action.kind === "http" && { method: action.method.toUpperCase() }) };
}

/** A part that is not known stays absent, so that comparing it fails closed. */
function placeVariable({ place }: Effect): Record<string, string> {
  const parts = PLACE_PARTS.map((part): [string, string] => [part, place?.[part] ?? ""]);
  return Object.fromEntries(
    parts.filter(([, name]) => name !== UNSEEN && name !== EVERY && !name.includes(AT_RUN_TIME)),
  );
}

/** Text that is absent reads as empty. A count that is not known stays absent, so that comparing it fails closed. */
export function variables(situation: Situation, effect: Effect): Record<string, unknown> {
  const { agent, context, proposal, now } = situation.question;
  return {
    effect: {
      ...effect,
      program: programOf(effect),
      host: hostOf(effect) ?? "",
      place: placeVariable(effect),
      production: isProduction(situation, effect),
      count: effect.count === undefined ? undefined : BigInt(effect.count),
      traits: effect.traits ?? [],
    },
    get action(): object {
      return actionVariable(proposal.action);
    },
    get context(): object {
      return { ...NO_CONTEXT, ...context };
    },
    agent,
    groups: situation.standing.groups,
    on_behalf_of: proposal.on_behalf_of ?? "",
    now,
  };
}

/** The library's messages go on to draw the source, over several lines. */
export function inBrief(error: unknown): Error {
  return new Error(messageOf(error).split("\n")[0], { cause: error });
}

let environment: Environment | undefined;

/** Throws when the text is not a well-typed CEL condition. */
export function compileCondition(source: string): Condition {
  environment ??= createEnvironment();
  try {
    const program = environment.parse(source);
    const { error, type } = program.check();
    if (error) throw error;
    if (type !== "bool" && type !== "dyn") throw new Error(`it gives ${type}, not true or false`);
    return (situation, effect) => {
      try {
        const result: unknown = program(variables(situation, effect));
        if (typeof result !== "boolean") throw new Error("it gave neither true nor false");
        return result;
      } catch (failure) {
        throw inBrief(failure);
      }
    };
  } catch (error) {
    throw inBrief(error);
  }
}
