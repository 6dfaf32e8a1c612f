import type { Environment } from "@marcbachmann/cel-js";
import { MAX_COST } from "#protocol";
import type { CostExpression } from "../deciding/model.ts";
import { createEnvironment, inBrief, variables } from "./condition.ts";

const PLAIN_DECIMAL = /^-?\d+(\.\d+)?$/;

const ARITHMETIC: Record<string, (left: number, right: number) => number> = {
  "+": (left, right) => left + right,
  "-": (left, right) => left - right,
  "*": (left, right) => left * right,
  "/": (left, right) => left / right,
};

/** Every number in JSON is a double to CEL, which would otherwise refuse `action.arguments.cents / 100`. */
function withMixedArithmetic(environment: Environment): Environment {
  for (const [sign, work] of Object.entries(ARITHMETIC)) {
    for (const signature of [`double ${sign} int: double`, `int ${sign} double: double`])
      environment.registerOperator(signature, (left: unknown, right: unknown) => work(Number(left), Number(right)));
  }
  return environment;
}

function amountOf(value: unknown, takesText: boolean): number {
  const isDecimal = takesText && typeof value === "string" && PLAIN_DECIMAL.test(value);
  const amount = isDecimal || typeof value === "number" || typeof value === "bigint" ? Number(value) : Number.NaN;
  if (Number.isNaN(amount)) throw new Error("the amount is not a number such as 12.5");
  if (amount < 0) throw new Error("the amount is negative");
  if (amount > MAX_COST) throw new Error(`the amount is more than ${MAX_COST.toLocaleString("en")}`);
  return Math.abs(amount);
}

let environment: Environment | undefined;

/** Throws when the text is not CEL that can give a number. */
export function compileCost(source: string): CostExpression {
  environment ??= withMixedArithmetic(createEnvironment());
  try {
    const program = environment.parse(source);
    const { error, type = "" } = program.check();
    if (error) throw error;
    if (!["int", "double", "dyn"].includes(type)) throw new Error(`it gives ${type}, not a number`);
    if (!Number.isNaN(Number(source))) amountOf(Number(source), false);
    // Text counts only as it stands in an argument, since `+` joins "0.1" and "400" into a smaller amount.
    const takesText = program.ast.op === "." || program.ast.op === "[]";
    return (situation, effect) => {
      try {
        return amountOf(program(variables(situation, effect)), takesText);
      } catch (failure) {
        throw inBrief(failure);
      }
    };
  } catch (error) {
    throw inBrief(error);
  }
}
