import { at, listAt, textAt, walk } from "./parser.ts";

const shape = (node: unknown): string =>
  JSON.stringify(node, (field, value) => (field.endsWith("location") ? undefined : value));

function mentionsRow(condition: unknown): boolean {
  let found = false;
  walk(condition, (type) => {
    found ||= type === "ColumnRef" || type === "CurrentOfExpr";
    return !found;
  });
  return found;
}

function comparisonKeepsAll(comparison: unknown): boolean {
  const [left, right] = [at(comparison, "lexpr"), at(comparison, "rexpr")];
  const operator = textAt(comparison, "name", 0, "String", "sval") ?? "";
  if (/^~~\*?$/.test(operator)) return /^%+$/.test(textAt(right, "A_Const", "sval", "sval") ?? "");
  if (/^[<>]?=$/.test(operator) && shape(left) === shape(right)) return true;
  const bound = at(right, "A_Const", "ival");
  const isId = textAt(listAt(left, "ColumnRef", "fields").at(-1), "String", "sval") === "id";
  return isId && /^(?:>=?|<>)$/.test(operator) && bound !== undefined && Number(at(bound, "ival") ?? 0) <= 0;
}

/** Whether a WHERE clause is missing, or is there only for show. */
export function keepsEveryRow(condition: unknown, depth = 0): boolean {
  if (condition === undefined || depth > 32 || !mentionsRow(condition)) return true;
  const parts = listAt(condition, "BoolExpr", "args");
  const keepsAll = (part: unknown): boolean => keepsEveryRow(part, depth + 1);
  const operator = textAt(condition, "BoolExpr", "boolop");
  if (operator === "AND_EXPR") return parts.every(keepsAll);
  if (operator === "OR_EXPR") return parts.some(keepsAll);
  if (operator === "NOT_EXPR") return true; // Everything but a few rows.
  if (at(condition, "NullTest")) return at(condition, "NullTest", "nulltesttype") === "IS_NOT_NULL";
  return comparisonKeepsAll(at(condition, "A_Expr"));
}
